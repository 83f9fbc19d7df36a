"""Standalone code and SQL, whose syntax comes from templates; PMML, ONNX and workbooks."""

from treespec.codegen.rendering import export
from treespec.codegen.targets import languages

__all__ = ["export", "languages"]
