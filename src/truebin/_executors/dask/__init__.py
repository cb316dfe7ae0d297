"""Runs the host's executor on each chunk of Dask's arrays, and merges in a tree."""
