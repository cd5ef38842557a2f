"""The items file and the seasonal profiles that it names."""
