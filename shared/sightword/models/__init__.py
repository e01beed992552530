"""Weights and what is built from them, kept on disk between runs."""
