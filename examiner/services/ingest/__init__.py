"""Add pages to a collection, and encode them."""
