"""Integrates with JAX: a primitive that runs truebin's kernels on the CPU, or else is lowered."""
