"""Saves and loads histograms, in the schema of the Unified Histogram Interface (UHI)."""
