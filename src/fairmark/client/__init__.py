"""The client of a challenge site."""
