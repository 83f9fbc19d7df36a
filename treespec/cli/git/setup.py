"""Telling one clone of a repository to use the drivers. Nothing in the work tree changes."""

import os
import re
import shlex
import sys
from pathlib import Path

from treespec.cli.git.merge_driver import CONFLICT, PLACEHOLDERS
from treespec.cli.git.repository import c_quoted, looks_like_spec
from treespec.files import read_bytes, write_file
from treespec.git import GitError, git

_PATTERNS = ("*.yaml", "*.yml")
_DRIVERS = ("diff", "merge")
_BEGIN, _END = b"# begin treespec git-setup\n", b"# end treespec git-setup\n"
_BLOCK = re.compile(re.escape(_BEGIN) + b".*?" + re.escape(_END), re.DOTALL)
_HEAD_BYTES = 2**16


def install() -> list[str]:
    """Set the drivers up, and give the specs that are in the work tree now."""
    root, attributes = _repository_paths()
    # git runs drivers from the work tree; -P keeps Python from importing modules that lie there.
    program = f"{shlex.quote(sys.executable)} -P -m treespec"
    advice = "treespec did not run. Repeat treespec git-setup, or use git diff --no-ext-diff."
    # A driver that fails aborts git, so even a Python that has gone must not make one fail.
    settings = {
        "diff.treespec.command": _script(f'{program} git-diff -- "$@" || echo "{advice}"'),
        "diff.treespec.textconv": _script(f'{program} git-text -- "$1" || cat -- "$1"'),
        "merge.treespec.name": "treespec specs, by their structure",
        "merge.treespec.driver": _merge_command(program),
    }
    for key, value in settings.items():
        git("config", "--local", "--replace-all", key, value)
    own = _remove_block(attributes)
    listed = git("ls-files", "-z", "-co", "--exclude-standard", "--", *_PATTERNS, cwd=root)
    paths = [p for p in sorted(set(listed.split(b"\0"))) if (root / os.fsdecode(p)).is_file()]
    is_spec = {p: looks_like_spec(read_bytes(root / os.fsdecode(p), _HEAD_BYTES)) for p in paths}
    # The patterns catch specs that are yet to come; other YAML keeps the settings that it has.
    lines = [f"{pattern} diff=treespec merge=treespec\n".encode() for pattern in _PATTERNS]
    lines += _present_settings(root, [path for path in paths if not is_spec[path]])
    attributes.parent.mkdir(exist_ok=True)
    write_file(attributes, b"".join([_BEGIN, *lines, _END, own]))
    return [os.fsdecode(path) for path in paths if is_spec[path]]


def uninstall() -> None:
    _remove_block(_repository_paths()[1])
    for kind in _DRIVERS:
        if git("config", "--local", "--get-regexp", rf"^{kind}\.treespec\.", ok_codes=(0, 1)):
            git("config", "--local", "--remove-section", f"{kind}.treespec")


def _script(commands: str) -> str:
    """Shell commands that take the words which follow them as $1, $2 and so on."""
    return f"run() {{ {commands}; }}; run"


def _merge_command(program: str) -> str:
    """If treespec cannot run, git merges the lines. Nothing has then checked that a spec still
    loads, so a spec is left as a conflict."""
    advice = "treespec did not run, so $5 is merged line by line. Repeat treespec git-setup."
    commands = [
        f'{program.replace("%", "%%")} git-merge -- "$@"',
        f"case $? in 0) return 0;; {CONFLICT}) return 1;; esac",
        f'echo "{advice}" >&2',
        'git merge-file --marker-size="$4" -L ours -L base -L theirs "$2" "$1" "$3" || return 1',
        """! grep -Eq '^[^#]{0,5}treespec.? *: +[0-9]' "$2\"""",
    ]
    return " ".join([_script("; ".join(commands)), *(f"%{letter}" for letter in PLACEHOLDERS)])


def _repository_paths() -> tuple[Path, Path]:
    """The work tree's root, and the file of attributes that holds for this clone alone."""
    try:
        found = (
            git("rev-parse", "--show-toplevel"),
            git("rev-parse", "--git-path", "info/attributes"),
        )
    except GitError as error:
        raise GitError(f"{error} Run this inside a git repository.") from None
    root, attributes = (Path(os.fsdecode(line.removesuffix(b"\n"))) for line in found)
    return root, attributes


def _remove_block(attributes: Path) -> bytes:
    """Leave only the user's own lines in the file, and give them."""
    if not attributes.exists():
        return b""
    own = _BLOCK.sub(b"", read_bytes(attributes))
    if own:
        write_file(attributes, own)
    else:
        attributes.unlink()
    return own


def _present_settings(root: Path, paths: list[bytes]) -> list[bytes]:
    listed = b"\0".join([*paths, b""])
    words = git("check-attr", "-z", "--stdin", *_DRIVERS, cwd=root, stdin=listed).split(b"\0")
    special = {b"unspecified": b"!%s", b"set": b"%s", b"unset": b"-%s"}
    settings: dict[bytes, list[bytes]] = {path: [] for path in paths}
    for path, name, value in zip(words[0::3], words[1::3], words[2::3], strict=False):
        settings[path].append(special[value] % name if value in special else name + b"=" + value)
    return [b" ".join([_pattern_for(path), *found]) + b"\n" for path, found in settings.items()]


def _pattern_for(path: bytes) -> bytes:
    """The pattern that matches this path alone."""
    return c_quoted(b"/" + re.sub(rb"[][*?\\]", rb"\\\g<0>", path), also=b" ")
