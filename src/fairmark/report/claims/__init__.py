"""The sentences, tables, figures and methods for each of `ranking/claims/`."""
