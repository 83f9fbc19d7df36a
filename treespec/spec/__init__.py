"""The YAML spec: what people commit and review."""

import os
from typing import IO, Any

from treespec.errors import ModelError, OptionError, SpecError
from treespec.files import PathLike, check_suffix, read_bytes, replacing
from treespec.model import Model
from treespec.spec.reader import MAX_BYTES, MAX_YAML_BYTES, read_spec, too_large
from treespec.spec.writer import spec_pieces


def load(path: "PathLike | IO[Any]") -> Model:
    """Read and check the spec at ``path``, or in an open file."""
    if isinstance(path, str | os.PathLike):
        if os.path.isfile(path) and os.path.getsize(path) > MAX_BYTES:
            raise too_large(str(path))
        return read_spec(read_bytes(path, at_most=MAX_BYTES + 1), str(path))
    return loads(path.read(), str(getattr(path, "name", "<spec>")))


def loads(text: str | bytes, source: str = "<spec>") -> Model:
    """Read and check a spec's text. ``source`` names it in error messages."""
    return read_spec(text.encode(errors="surrogatepass") if isinstance(text, str) else text, source)


def as_model(model: "Model | PathLike") -> Model:
    """A model, given it or its spec's path."""
    if isinstance(model, str | os.PathLike):
        return load(model)
    if not isinstance(model, Model):
        raise OptionError(
            f"expected a Model or a spec's path, not {type(model).__name__}. "
            "Make a Model with load, fit or import_model."
        )
    return model


def dumps(model: "Model | PathLike") -> str:
    """The model's canonical spec."""
    return "".join(_readable_pieces(as_model(model)))


def save(model: "Model | PathLike", path: PathLike) -> None:
    """Write the model's canonical spec. The file is replaced whole or not at all."""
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
