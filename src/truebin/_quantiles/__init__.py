"""Finds exact quantiles: which ranks they need, the values of those, and what lies between."""
