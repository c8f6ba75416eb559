"""Partition pages into hands."""
