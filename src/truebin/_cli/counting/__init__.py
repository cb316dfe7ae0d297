"""Turns the chosen series into results, by asking the library about them in a few passes."""
