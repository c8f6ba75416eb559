"""Traits, similar patches and duplicate detection, which explain a ranking."""
