"""Measurements behind docs/figures.md. Each module is a command: python -m benchmarks.NAME DATA."""
