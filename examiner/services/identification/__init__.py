"""Rank known writers for a questioned page."""
