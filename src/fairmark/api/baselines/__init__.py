"""Running the reference algorithms."""
