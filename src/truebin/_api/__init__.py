"""The public signatures and their documentation, and the choice of who serves a call."""
