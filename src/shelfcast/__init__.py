"""Demand forecasts and order quantities from a shop's sales export."""
