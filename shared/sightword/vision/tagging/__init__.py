"""Taggers: from features to words."""
