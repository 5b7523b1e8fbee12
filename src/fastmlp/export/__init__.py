"""A fitted model for use without fastmlp. `program` traces it once; `onnx_file` and `c_file` write the trace out."""
