"""Organ segmentation: label maps or binary masks, against the truth's."""
