"""Backends run a table over a view. None imports another."""
