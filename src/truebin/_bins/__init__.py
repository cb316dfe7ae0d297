"""The kinds of bins, one to a module. `kind.py` says what each must know."""
