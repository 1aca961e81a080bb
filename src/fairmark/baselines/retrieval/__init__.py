"""Case retrieval by terms and by image, as VISCERAL's four teams did it."""
