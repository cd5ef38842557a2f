"""Arrays and their meaning: periods, panels, forecasts and the model contract."""
