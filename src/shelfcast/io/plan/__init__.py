"""The plan: future prices, promotions and events."""
