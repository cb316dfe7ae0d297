"""Registration with PyTorch, JAX and TensorFlow, so that their graphs can hold a call; and ONNX."""
