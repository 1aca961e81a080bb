"""Reference algorithms, by task. Each writes an ordinary submission."""
