"""Implements the `truebin` command."""
