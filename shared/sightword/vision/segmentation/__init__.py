"""Segmenters: from pixels to a class for each."""
