"""Synthetic data for a first run."""
