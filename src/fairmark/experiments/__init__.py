"""The grid of collections, descriptors and models."""
