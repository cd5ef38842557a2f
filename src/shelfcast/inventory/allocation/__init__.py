"""Multi-echelon supply chains, and the sharing of stock among stores and sizes."""
