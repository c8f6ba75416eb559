"""Generated handwriting, pens, backgrounds and degradations."""
