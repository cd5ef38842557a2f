"""Backtests, metrics, calibration and tracking."""
