"""Gives TensorFlow our kernels for eager calls on the CPU, and standard operations in graphs."""
