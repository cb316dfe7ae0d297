"""Servers of calls on other libraries' arrays. Each is imported only when one is passed."""
