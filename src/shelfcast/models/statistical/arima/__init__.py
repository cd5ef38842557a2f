"""ARIMA and GARCH."""
