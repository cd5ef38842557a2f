"""Matching the rows of any file to series."""
