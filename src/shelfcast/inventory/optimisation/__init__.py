"""Capacitated joint replenishment: orders that share suppliers, a budget or room."""
