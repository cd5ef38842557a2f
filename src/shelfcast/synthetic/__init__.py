"""A generated shop for the demo, the docs and the tests. None of it is real data."""
