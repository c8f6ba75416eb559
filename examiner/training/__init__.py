"""Fit every model. No other package imports torch."""
