"""Gives PyTorch operators that run our kernels, or a lowering on other devices."""
