"""Rankings in words, tables and figures. Only this package draws."""
