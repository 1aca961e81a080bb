"""Scoring ranked lists of documents, or of cases, against relevance judgements."""
