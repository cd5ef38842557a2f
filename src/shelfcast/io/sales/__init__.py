"""From the sales to a panel."""
