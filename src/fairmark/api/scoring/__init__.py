"""Scoring and checking, by task."""
