"""Fills the contents of a `Histogram`, and reads figures off them."""
