"""Questioned pages, edits, blind review and the report."""
