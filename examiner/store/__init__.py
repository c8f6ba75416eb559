"""The collection on disk. All SQL is in this package."""
