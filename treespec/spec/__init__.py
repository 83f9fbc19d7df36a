"""The YAML spec: what people commit and review."""

import os
import sys
from typing import IO, TYPE_CHECKING, Any, TypeAlias

from treespec.errors import ModelError, OptionError, SpecError
from treespec.files import PathLike, check_suffix, read_bytes, replacing
from treespec.model import Model
from treespec.spec.reader import MAX_BYTES, MAX_YAML_BYTES, read_spec, too_large
from treespec.spec.writer import spec_pieces

if TYPE_CHECKING:
    import networkx as nx

ModelLike: TypeAlias = "Model | PathLike | nx.DiGraph[Any]"


def load(path: "PathLike | IO[Any]") -> Model:
    """Read and check a spec.

    Args:
        path: Its file's path, ``REV:path`` in git as in "HEAD:tree.yaml", or the open file.
    """
    if isinstance(path, str | os.PathLike):
        return read_spec(spec_bytes(path), str(path))
    return loads(path.read(), str(getattr(path, "name", "<spec>")))


def spec_bytes(path: PathLike) -> bytes:
    """The content of a file or, if there is none of that name, of ``REV:path`` in git."""
    name = os.fspath(path)
    if ":" in os.path.splitdrive(name)[1] and not os.path.exists(name):
        from treespec.git import read_revision

        return read_revision(name)
    if os.path.isfile(path) and os.path.getsize(path) > MAX_BYTES:
        raise too_large(name)
    return read_bytes(path, at_most=MAX_BYTES + 1)


def loads(text: str | bytes, source: str = "<spec>") -> Model:
    """Read and check a spec that is already in memory.

    Args:
        text: Its YAML.
        source: What error messages call it.
    """
    return read_spec(text.encode(errors="surrogatepass") if isinstance(text, str) else text, source)


def as_model(model: ModelLike) -> Model:
    """A model, given it, its spec's path or a tree's graph."""
    if isinstance(model, str | os.PathLike):
        return load(model)
    # Whoever has a graph has imported networkx, which is slow to import.
    if "networkx" in sys.modules and isinstance(model, sys.modules["networkx"].Graph):
        from treespec.model.graphs import model_of

        return model_of(model)
    if not isinstance(model, Model):
        raise OptionError(
            f"expected a Model, a spec's path or a tree's graph, not {type(model).__name__}. "
            "Make a Model with load, fit or import_model."
        )
    return model


def dumps(model: ModelLike) -> str:
    """The model's canonical spec.

    Args:
        model: A model, or its spec's path.
    """
    return "".join(_readable_pieces(as_model(model)))


def save(model: ModelLike, path: PathLike) -> None:
    """Write the model's canonical spec. The file is replaced whole or not at all.

    Args:
        model: A model, or its spec's path.
        path: Where to write it, such as "tree.yaml".
    """
    pieces = _readable_pieces(as_model(model))
    check_suffix(path)
    with replacing(path) as stream:
        stream.writelines(piece.encode() for piece in pieces)


def _readable_pieces(model: Model) -> list[str]:
    """Whether a very large spec can be read depends on how it is laid out, so that is tried."""
    pieces = spec_pieces(model)
    size = sum(len(piece if piece.isascii() else piece.encode()) for piece in pieces)
    if size > MAX_YAML_BYTES:
        try:
            loads("".join(pieces))
        except SpecError:
            raise ModelError(
                f"the spec would have {size >> 20:,} MiB, too large to load again. "
                "Use fewer or shallower trees."
            ) from None
    return pieces
