"""The tests and the benchmark for a machine with an NVIDIA GPU: `python -m benchmarks.gpu`."""
