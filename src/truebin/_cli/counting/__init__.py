"""Turns the chosen series into results, in a few passes over the files.

- `analysis` directs the work on each data set, and `passes` lets all that work share its passes.
- `points` makes one pass, and `groups` numbers the labels that it meets.
- `subject` holds what the first pass has found, and `axes` chooses the bins from it.
- `tally` and `contents` fill the bins. `ranks` finds quantiles and distances.
- `bulk` narrows the default picture where a few values lie far from the rest.

Histograms are numbered throughout. With --compare a *number* is the position of an argument on the
command line, with --by it is that of a group, and otherwise it is 0.
"""
