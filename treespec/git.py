"""Running git, and reading files from its history."""

import os
import subprocess
from collections.abc import Collection

from treespec.errors import TreespecError
from treespec.files import PathLike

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


def read_revision(name: str) -> bytes:
    """Read ``REV:path``. As in git, the path starts at the repository's root; if nothing is there,
    it starts at the current folder."""
    revision, _, path = name.partition(":")
    failure = None
    for candidate in (name, f"{revision}:./{path}"):
        try:
            return git("cat-file", "blob", "--end-of-options", candidate)
        except GitError as error:
            failure = failure or error
    raise GitError(f"{name} is neither a file nor a REV:path such as HEAD:tree.yaml. {failure}")
