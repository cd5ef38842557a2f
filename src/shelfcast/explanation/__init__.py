"""What drives demand."""
