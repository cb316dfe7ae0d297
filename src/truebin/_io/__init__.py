"""Puts the contents of a histogram into UHI's schema and protocol, and into files."""
