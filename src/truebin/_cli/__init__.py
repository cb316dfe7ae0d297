"""The `truebin` command."""
