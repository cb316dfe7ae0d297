"""Integrates calls with PyTorch, JAX, TensorFlow, ONNX and xarray.

A call on tensors that can be read goes straight to the driver. Under tracing, or for a gradient, it
becomes a `Node` of the framework's graph. A node runs either on truebin's own *kernels*, or
*lowered* to the framework's standard operations.
"""
