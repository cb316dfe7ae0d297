"""Runs the steps on NVIDIA GPUs, on the arrays' own device and stream."""
