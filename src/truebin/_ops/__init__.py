"""The operations on arrays in host memory, from a request to NumPy results."""
