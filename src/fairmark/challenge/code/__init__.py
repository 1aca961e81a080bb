"""Entries that are programs: what they are given, running them, and grading what they write."""
