"""What a Python user calls. The command line calls the same functions."""
