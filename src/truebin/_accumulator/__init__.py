"""What a `Histogram` holds, how it is filled and merged, and what is read off it."""
