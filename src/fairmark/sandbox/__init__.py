"""Running an entrant's program where it can reach nothing but its input and its output. This needs Linux."""
