"""ALTO and PAGE layout files."""
