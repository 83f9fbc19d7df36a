"""Standalone code and SQL, whose syntax comes from templates; PMML, ONNX and workbooks."""

from treespec.codegen.rendering import export, languages, targets

__all__ = ["export", "languages", "targets"]
