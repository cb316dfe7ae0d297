"""The types of results. Pickles name these modules, so the classes stay in them."""
