"""Runs tables of thresholds over arrays on an NVIDIA GPU, with kernels compiled at run time."""
