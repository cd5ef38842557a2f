"""Global models, which learn from many series at once."""
