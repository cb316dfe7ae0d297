"""Lets every array in by one door, and takes results back to the caller's type."""
