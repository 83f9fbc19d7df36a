"""Text and bytes that a notebook displays for what they are. Elsewhere they are plain values."""

from typing import Any

from treespec.errors import OptionError
from treespec.files import PathLike, write_file
from treespec.text.escaping import xml_text


class Lines(str):
    """Text that is displayed as it prints, without quotes and escapes."""

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(self.removesuffix("\n"))


class Svg(Lines):
    def _repr_svg_(self) -> str:
        return str(self)


class Markdown(Lines):
    def _repr_markdown_(self) -> str:
        return str(self)


class Page(Lines):
    """A whole HTML document. A frame keeps its styles and scripts apart from the notebook's."""

    def _repr_html_(self) -> str:
        return f'<iframe srcdoc="{xml_text(self)}" width="100%" height="640"></iframe>'


class Png(bytes):
    def _repr_png_(self) -> bytes:
        return bytes(self)


def shown_or_saved(svg: str, path: "PathLike | None") -> Svg | None:
    """Write the plot to ``path``, or with no path return it, for a notebook to display."""
    if path is None:
        return Svg(svg)
    check_plot_path(path)
    write_file(path, svg)
    return None


def check_plot_path(path: PathLike) -> None:
    if not str(path).lower().endswith(".svg"):
        raise OptionError(f"the plots are SVG, so the name {path} must end in .svg.")
