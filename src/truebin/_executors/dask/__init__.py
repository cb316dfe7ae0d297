"""Runs the host's executor on each chunk of Dask's arrays, and merges the results in a tree."""
