"""A traced program as an ONNX model."""
