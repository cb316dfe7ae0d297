"""Holds one reader for each format. `formats.open_reader` picks it by the file's content."""
