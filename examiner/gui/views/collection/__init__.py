"""The Collection tab."""
