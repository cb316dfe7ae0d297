"""Integrates with PyTorch: operators that run truebin's kernels, or elsewhere are lowered."""
