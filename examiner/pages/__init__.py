"""Pages, their markup, input limits and file discovery."""
