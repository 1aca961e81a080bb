"""Image annotation: words for whole images."""
