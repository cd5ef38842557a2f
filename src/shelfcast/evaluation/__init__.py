"""Scoring: backtest folds, metrics, and the tracking of forecasts that were issued."""
