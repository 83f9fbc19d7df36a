"""One HTML file that explains a model, with no network and no server."""

from treespec.pictures.page.document import page_of

__all__ = ["page_of"]
