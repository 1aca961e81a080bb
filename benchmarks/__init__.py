"""Agreement with other tools, error rates and speed. `tables.py` says how their figures reach the manual."""
