"""Readers that decode input files."""
