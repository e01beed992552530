"""Transformers, built as OpenVINO graphs from a checkpoint's arrays."""
