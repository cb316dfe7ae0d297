"""Defines what a cell of a histogram holds, and the statistics that are read from it."""
