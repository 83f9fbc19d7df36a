"""A model as an ONNX graph, all in float64."""

from treespec.codegen.onnx_model.model import onnx_bytes

__all__ = ["onnx_bytes"]
