"""Verdict statements, the report, figures and exports."""
