"""Convert a page to normalized ink."""
