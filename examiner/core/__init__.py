"""Errors, progress, parallelism, atomic writes, resource paths, ONNX sessions and array helpers."""
