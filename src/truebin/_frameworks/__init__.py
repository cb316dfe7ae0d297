"""Lets the graphs of PyTorch, JAX, TensorFlow and ONNX hold a call."""
