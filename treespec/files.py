"""Reading files with clear errors, and writing them whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeAlias

from treespec.errors import TreespecError

PathLike: TypeAlias = "str | os.PathLike[str]"


def read_bytes(path: PathLike, at_most: int = -1) -> bytes:
    try:
        with open(path, "rb") as stream:
            # read() sets aside all that it is asked for, however small the file.
            size = os.fstat(stream.fileno()).st_size
            return stream.read(min(at_most, size + 1) if size else at_most)
    except OSError as error:
        raise unreadable(path, error) from None


def unreadable(path: PathLike, error: OSError) -> TreespecError:
    return TreespecError(f"cannot read {path}: {error.strerror or error}. Check the path.")


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Open a file that takes the place of ``path`` only once the block has ended well."""
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            # A device or a pipe, such as /dev/stdout, must be written to and never replaced.
            with open(path, "wb") as stream:
                yield stream
            return
        target = Path(os.path.realpath(path))
        draft = target.with_name(f".treespec-{os.urandom(6).hex()}.tmp")
        try:
            with open(draft, "xb") as stream:
                if target.exists():
                    shutil.copymode(target, draft)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            os.replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise TreespecError(
            f"cannot write {path}: {error.strerror or error}. "
            "Check that its folder exists, is writable and has room."
        ) from None


def write_file(path: PathLike, content: str | bytes) -> None:
    """Write atomically; text becomes UTF-8 with its line ends as they are."""
    with replacing(path) as stream:
        stream.write(content.encode() if isinstance(content, str) else content)
