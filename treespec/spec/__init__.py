"""The YAML spec: what people commit and review."""

import os
from typing import IO, Any

from treespec.errors import ModelError
from treespec.files import PathLike, read_bytes, write_file
from treespec.model import Model
from treespec.model.model import check_model
from treespec.spec.reader import MAX_BYTES, read_spec
from treespec.spec.writer import write_spec


def load(path: "PathLike | IO[Any]") -> Model:
    """Read and check the spec at ``path``, or in an open file."""
    if isinstance(path, str | os.PathLike):
        return read_spec(read_bytes(path, at_most=MAX_BYTES + 1), str(path))
    return loads(path.read(), str(getattr(path, "name", "<spec>")))


def loads(text: str | bytes, source: str = "<spec>") -> Model:
    """Read and check a spec's text. ``source`` names it in error messages."""
    return read_spec(text.encode(errors="surrogatepass") if isinstance(text, str) else text, source)


def dumps(model: Model) -> str:
    """The model's canonical spec."""
    check_model(model)
    return write_spec(model)


def save(model: Model, path: PathLike) -> None:
    """Write the model's canonical spec. The file is replaced whole or not at all."""
    content = dumps(model).encode()
    if len(content) > MAX_BYTES:
        raise ModelError(
            f"the spec for {path} would be over {MAX_BYTES >> 20} MiB, too large to load again. "
            "Use fewer or shallower trees."
        )
    write_file(path, content)
