"""Exact neighbours among the rows of a class or of the whole table."""
