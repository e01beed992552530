"""Descriptions of a picture that need no network weights."""
