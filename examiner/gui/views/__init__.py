"""One package for each tab. A view imports no other view."""
