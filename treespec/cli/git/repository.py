"""Running git, and reading specs from it."""

import os
import re
import subprocess
from collections.abc import Collection

from treespec.errors import TreespecError
from treespec.files import PathLike
from treespec.model import Model
from treespec.spec import load, loads

_SPEC_MARK = re.compile(rb"""^(?:\xef\xbb\xbf)?(?:\{\s*)?["']?treespec["']? *: +\d""", re.MULTILINE)


class GitError(TreespecError):
    """git is absent or has refused."""


def git(
    *words: str, cwd: "PathLike | None" = None, stdin: bytes = b"", fine: Collection[int] = (0,)
) -> bytes:
    try:
        done = subprocess.run(["git", *words], cwd=cwd, input=stdin, capture_output=True)
    except FileNotFoundError:
        raise GitError("git was not found. Install it, or add it to PATH.") from None
    if done.returncode not in fine:
        reason = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise GitError(f"git says: {reason.removeprefix('fatal: ').rstrip('.')}.")
    return done.stdout


def looks_like_spec(content: bytes) -> bool:
    """Whether a YAML file is meant as a spec, even if a broken one."""
    return _SPEC_MARK.search(content) is not None


def load_version(name: str) -> Model:
    """Load a file, or else ``REV:path``. As in git, the path starts at the repository's root;
    if nothing is there, it starts here."""
    revision, colon, path = name.partition(":")
    if not colon or os.path.exists(name):
        return load(name)
    failure = None
    for candidate in (name, f"{revision}:./{path}"):
        try:
            return loads(git("cat-file", "blob", "--end-of-options", candidate), name)
        except GitError as error:
            failure = failure or error
    raise GitError(f"{name} is neither a file nor a REV:path such as HEAD:tree.yaml. {failure}")


def c_quoted(path: bytes, also: bytes = b"") -> bytes:
    """A path as git writes it: quoted if it holds an unusual byte, or one of ``also``."""
    escaped = re.sub(rb'["\\]|[^ -~]', _escaped, path)
    is_bare = escaped == path and not set(also) & set(path)
    return path if is_bare else b'"' + escaped + b'"'


def _escaped(found: re.Match[bytes]) -> bytes:
    return b"\\" + found[0] if found[0] in b'"\\' else b"\\%03o" % found[0][0]
