"""The stock, suppliers, incoming and bundles files."""
