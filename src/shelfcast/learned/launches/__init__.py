"""New and young products: look-alikes, rebuilt and inherited histories, size and colour curves."""
