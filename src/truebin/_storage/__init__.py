"""Keeps a histogram's state in UHI's schema and protocol, and in files."""
