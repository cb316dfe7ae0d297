"""Reads arrays of any library, and converts results to the caller's kind of array."""
