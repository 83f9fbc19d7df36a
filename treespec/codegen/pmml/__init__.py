"""A model as a PMML 4.4 document."""

from treespec.codegen.pmml.document import pmml_text

__all__ = ["pmml_text"]
