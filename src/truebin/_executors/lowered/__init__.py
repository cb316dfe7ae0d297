"""The executor that uses a framework's own operations, for graphs and for other devices."""
