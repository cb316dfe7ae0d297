"""Reads text: bytes become chunks of whole rows, those become cells, and those numbers."""
