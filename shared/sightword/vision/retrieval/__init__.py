"""Ranking, and deciding what is relevant."""
