"""What `bins`, `range` and `rule` mean: each ends as a table of thresholds."""
