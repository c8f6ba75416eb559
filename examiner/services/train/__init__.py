"""Fit a user's model, or rebuild the shipped models."""
