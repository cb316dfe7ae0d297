"""Finds exact quantiles, in three steps.

1. `ranks` computes the two ranks between which each quantile lies. `shares` reads the request.
2. `narrowing` finds the values of those ranks, by repeated counts of their integer `keys`. It asks
   an executor the `questions`. For strided arrays the core can select the values directly.
3. `values` picks one of the two values, or interpolates between them.

`distance` uses the same repeated counts to compare samples.
"""
