"""The pretrained prior: a network that learned from generated shops how far to believe a history."""
