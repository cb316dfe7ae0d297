"""Any array becomes a view that the kernels can read; totals become the type asked for."""
