"""The Hands tab: a volume grouped by scribe."""
