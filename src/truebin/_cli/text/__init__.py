"""Reads tables, JSON and plain numbers from text. `formats.open_text` chooses the reader.

The modules, in the order in which a file passes through them:

1. `stream` decodes the bytes, and `rows` splits lines into cells. `spelling` and `dates` tell
   what a cell looks like: a *value* (a number, time, duration or truth value), a *word* (any other
   text), or missing.
2. The table is found among the first lines. `runs` gathers rows of one shape, `columns` tells which
   rows fit a run's columns, `names` finds the row that names them, and `table` picks the best
   candidate. `delimiter` tries all that with each delimiter, and `totals` finds rows of sums.
3. `start` drives step 2, and returns a `layout.Layout`, which says what to read and what to skip.
4. `delimited`, `records` and `number_list` read the whole file in chunks. They share `reader`,
   which learns each column's type from `survey`, converts it with `cells`, and keeps the numbers
   for later passes in a `spool`.

The examples in comments write the rows of a file on one line, with ` / ` between them. The *asked*
names are those that flags such as `-c` use, in the spelling of `messages.folded`.
"""
