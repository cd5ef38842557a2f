"""Generated shops, for the demo, the examples and the tests."""
