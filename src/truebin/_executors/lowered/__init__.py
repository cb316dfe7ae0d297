"""Runs the steps in a framework's own operations, for graphs and for other devices."""
