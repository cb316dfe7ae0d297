"""Implements `Histogram`: fills its contents, reshapes them, and reads results from them."""
