"""Reading files with clear errors, and writing them whole or not at all."""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeAlias

from treespec.errors import OptionError, TreespecError

PathLike: TypeAlias = "str | os.PathLike[str]"

# Suffixes that promise a certain format. Others, such as .txt and .md, suit any text.
_BINARY_SUFFIXES = frozenset(
    {".xlsx", ".xlsm", ".xls", ".ods", ".docx", ".doc", ".pptx", ".pdf", ".png", ".jpg", ".jpeg"}
    | {".gif", ".parquet", ".feather", ".arrow", ".sqlite", ".db", ".pkl", ".joblib", ".onnx"}
    | {".gz", ".bz2", ".xz", ".zst", ".zip"}
)
_TEXT_SUFFIXES = frozenset(
    {".yaml", ".yml", ".json", ".csv", ".tsv", ".html", ".htm", ".svg", ".xml", ".pmml"}
)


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


def check_suffix(path: PathLike, suffixes: Collection[str] | None = None) -> None:
    """Refuse a name that promises another format than will be written under it.

    ``suffixes`` are those of the format that is written. None admits any format of text.
    """
    suffix = Path(path).suffix.lower()
    promising = _BINARY_SUFFIXES if suffixes is None else _BINARY_SUFFIXES | _TEXT_SUFFIXES
    if suffix in promising and suffix not in (suffixes or ()):
        remedy = f"End the name in {' or '.join(suffixes)}." if suffixes else "Choose another name."
        raise OptionError(
            f"cannot write {path}: this output is not in the {suffix} format. {remedy}"
        )


def check_writable(path: PathLike) -> None:
    """Replacing a file needs only its folder's permission, so the file's own must be checked."""
    if os.path.isfile(path) and not (os.stat(path).st_mode & 0o222 and os.access(path, os.W_OK)):
        raise TreespecError(
            f"cannot write {path}: it is read-only. Make it writable, or name another."
        )


def _open_descriptor(path: PathLike) -> int | None:
    """The descriptor that the shell has already opened for ``path``, as for /dev/stdout."""
    folder, name = os.path.split(os.path.abspath(path))
    if name.isdecimal() and os.path.realpath(folder) == os.path.realpath("/dev/fd"):
        return int(name)
    for descriptor in (1, 2):
        with suppress(OSError):
            if os.path.samestat(os.stat(path), os.fstat(descriptor)):
                return descriptor
    return None


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Open a file that takes the place of ``path`` only once the block has ended well."""
    try:
        descriptor = _open_descriptor(path)
        if descriptor is not None or (os.path.exists(path) and not os.path.isfile(path)):
            # A device, a pipe or a log that the shell appends to is written to, never replaced.
            with open(path if descriptor is None else os.dup(descriptor), "wb") as stream:
                yield stream
            return
        check_writable(path)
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
    if isinstance(content, str):
        check_suffix(path)
    with replacing(path) as stream:
        stream.write(content.encode() if isinstance(content, str) else content)
