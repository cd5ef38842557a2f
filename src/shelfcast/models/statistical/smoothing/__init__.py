"""Exponential smoothing: ETS, Holt-Winters and Theta."""
