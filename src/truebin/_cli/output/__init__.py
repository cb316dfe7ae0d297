"""Shows results as bars, JSON, a plot or a saved histogram."""
