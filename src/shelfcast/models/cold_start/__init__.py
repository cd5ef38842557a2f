"""The cold start: forecasts for new and young items, from earlier launches."""
