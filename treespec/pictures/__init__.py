"""A tree as a picture: SVG, PNG, DOT, Mermaid or an interactive page."""

from treespec.pictures.rendering import notebook_svg, render, to_dot

__all__ = ["notebook_svg", "render", "to_dot"]
