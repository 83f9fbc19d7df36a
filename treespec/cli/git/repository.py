"""Running git, and reading specs from it."""

import os
import re
import subprocess
from collections.abc import Collection

from treespec.errors import TreespecError
from treespec.files import PathLike, read_bytes
from treespec.model import Model
from treespec.spec import load, loads
from treespec.spec.reader import MAX_BYTES

_SPEC_MARK = re.compile(rb"""^(?:\xef\xbb\xbf)?(?:\{\s*)?["']?treespec["']? *: +\d""", re.MULTILINE)
_REPOSITORY_VARIABLES = (
    "GIT_DIR",
    "GIT_COMMON_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
)


class GitError(TreespecError):
    """git is absent or has refused."""


def git(
    *words: str,
    cwd: "PathLike | None" = None,
    stdin: bytes = b"",
    ok_codes: Collection[int] = (0,),
    isolated: bool = False,
) -> bytes:
    """Run git, and return what it prints.

    Args:
        ok_codes: The exit codes that are no error.
        isolated: Drop the environment variables by which a calling git names its repository.
    """
    env = {k: v for k, v in os.environ.items() if not (isolated and k in _REPOSITORY_VARIABLES)}
    try:
        done = subprocess.run(["git", *words], cwd=cwd, input=stdin, capture_output=True, env=env)
    except FileNotFoundError:
        raise GitError("git was not found. Install it, or add it to PATH.") from None
    if done.returncode not in ok_codes:
        reason = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise GitError(f"git says: {reason.removeprefix('fatal: ').rstrip('.')}.")
    return done.stdout


def looks_like_spec(content: bytes) -> bool:
    """Whether a YAML file is meant as a spec, even if a broken one."""
    return _SPEC_MARK.search(content) is not None


def load_version(name: str) -> Model:
    return loads(read_version(name), name) if _is_in_git(name) else load(name)


def read_version(name: str) -> bytes:
    """Read a file, or else ``REV:path``. As in git, the path starts at the repository's root;
    if nothing is there, it starts here."""
    if not _is_in_git(name):
        return read_bytes(name, at_most=MAX_BYTES + 1)
    revision, _, path = name.partition(":")
    failure = None
    for candidate in (name, f"{revision}:./{path}"):
        try:
            return git("cat-file", "blob", "--end-of-options", candidate)
        except GitError as error:
            failure = failure or error
    raise GitError(f"{name} is neither a file nor a REV:path such as HEAD:tree.yaml. {failure}")


def _is_in_git(name: str) -> bool:
    return ":" in name and not os.path.exists(name)


def c_quoted(path: bytes, also: bytes = b"") -> bytes:
    """A path as git writes it: quoted if it holds an unusual byte, or one of ``also``."""
    escaped = re.sub(rb'["\\]|[^ -~]', _escaped, path)
    is_bare = escaped == path and not set(also) & set(path)
    return path if is_bare else b'"' + escaped + b'"'


def _escaped(found: re.Match[bytes]) -> bytes:
    return b"\\" + found[0] if found[0] in b'"\\' else b"\\%03o" % found[0][0]
