"""Each module here is a suite, with a list of ROWS."""
