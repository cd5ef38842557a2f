"""The pipeline around any model: backtest, fit, calibrate, cold start and override."""
