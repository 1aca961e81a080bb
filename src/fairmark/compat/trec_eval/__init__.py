"""`fairmark trec-eval`."""
