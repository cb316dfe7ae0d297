"""What a `Histogram` holds, how it grows and merges, and how it is stored."""
