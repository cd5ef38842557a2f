"""How the weights of the prior are made. `python -m shelfcast.pretraining` makes them again."""
