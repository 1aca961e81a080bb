"""Runs and relevance judgements, from files and from memory."""
