"""What relevance judging needs, apart from a site."""
