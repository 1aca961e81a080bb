"""Ranks, intervals, tests and stability. This reads `Scores`, and knows no task."""
