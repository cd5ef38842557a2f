"""The response of demand to prices and promotions, shared by forecasts, scenarios and `explain`."""
