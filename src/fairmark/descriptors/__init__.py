"""Blocks and image features."""
