"""A season in money: markdowns, sell-through and open-to-buy."""
