"""Holds the executors, which carry out the driver's steps where the arrays are."""
