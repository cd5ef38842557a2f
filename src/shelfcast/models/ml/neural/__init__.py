"""Neural networks that are fitted to the shop, in JAX."""
