"""The Examine tab: a questioned page beside its matches."""
