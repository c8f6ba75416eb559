"""Encoders that convert a page to a vector, their registry and their model files."""
