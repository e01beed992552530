"""Labels in, exports out."""
