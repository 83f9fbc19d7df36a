"""Standalone code and SQL. Routing comes from the model's lowering, and syntax from templates."""

from treespec.codegen.rendering import export, languages

__all__ = ["export", "languages"]
