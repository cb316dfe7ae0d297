"""Keeps what a `Histogram` holds: fills it, merges it and reads figures off it."""
