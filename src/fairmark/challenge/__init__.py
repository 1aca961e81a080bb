"""A challenge's file and rules. Nothing here needs Django."""
