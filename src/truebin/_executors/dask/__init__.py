"""The executor for Dask: the host's executor on each chunk, merged in a tree."""
