"""The operations on arrays in host memory, from unchecked arguments to NumPy results."""
