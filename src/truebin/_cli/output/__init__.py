"""Shows the results: as bars in the terminal, as a plot, or as JSON."""
