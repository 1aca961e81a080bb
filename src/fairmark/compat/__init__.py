"""Drop-in replacements for other programs: their flags, and their bytes on standard output."""
