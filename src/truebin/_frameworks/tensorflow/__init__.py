"""Integrates with TensorFlow: truebin's kernels on the CPU, and standard operations in graphs."""
