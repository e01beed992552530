"""Transformers, built as OpenVINO graphs from a checkpoint's arrays, and translated to ONNX for a GPU."""
