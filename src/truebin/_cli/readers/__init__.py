"""One reader for each format. `formats.open_reader` picks it by the content of the file."""
