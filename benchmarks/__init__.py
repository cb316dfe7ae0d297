"""Races truebin against other libraries: `python -m benchmarks --help`."""
