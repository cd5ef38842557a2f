"""What learned models see, defined once for training and prediction."""
