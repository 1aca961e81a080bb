"""Relevance judging: who judges what, their grades, and what those come to."""
