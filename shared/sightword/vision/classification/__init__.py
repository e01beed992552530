"""Classifiers: from features to one class."""
