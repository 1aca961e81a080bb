"""Leaderboards, from what the worker has stored. Nothing here ranks or resamples."""
