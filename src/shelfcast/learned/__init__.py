"""Models trained over many series."""
