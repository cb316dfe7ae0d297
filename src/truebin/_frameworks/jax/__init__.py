"""Gives JAX a primitive that runs our kernels on the CPU, and a lowering elsewhere."""
