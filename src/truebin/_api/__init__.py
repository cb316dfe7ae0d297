"""Defines the public functions and `Histogram`, with the documentation that `help` shows."""
