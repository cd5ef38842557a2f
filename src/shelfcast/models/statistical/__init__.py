"""Local models, which fit one series at a time in Numba kernels."""
