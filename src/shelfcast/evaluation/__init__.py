"""Scoring: backtest folds and their metrics."""
