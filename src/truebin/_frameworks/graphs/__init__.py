"""What PyTorch, JAX and TensorFlow share: a call as one node of a graph, and its lowering."""
