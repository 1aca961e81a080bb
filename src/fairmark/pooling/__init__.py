"""Judging pools."""
