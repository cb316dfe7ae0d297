"""Holds the public signatures and their documentation, and chooses who serves a call."""
