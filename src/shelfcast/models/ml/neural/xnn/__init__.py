"""The explainable neural network: a sum of ridge functions."""
