"""Scores that are read back: result folders, and tables from other tools."""
