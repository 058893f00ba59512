"""Terminal and HTML renderings of plain result objects."""
