"""What git shows for a YAML file. Whatever a file holds, these give text and do not fail."""

import hashlib
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from treespec.cli.git.repository import c_quoted, looks_like_spec
from treespec.errors import OptionError, TreespecError
from treespec.git import git
from treespec.spec import loads

# With so little effort the search runs uncompiled, so git never waits for the compiler.
_EFFORT = 1 / 2000
# Not a leaf's first key: a forest's leaf has nothing but its counts to say what it predicts.
_COUNTS = re.compile(rb", (?:counts: \[[-+.e\d, ]*\]|(?:rows|weight): [-+.e\d]+)(?=[,}])")
_COLOUR = re.compile(rb"\x1b\[[\d;]*m")


class _Side(NamedTuple):
    """One version of a file: its name in the repository, a copy to read, and its mode."""

    name: bytes
    file: str
    mode: str

    @property
    def exists(self) -> bool:
        return self.mode != "."

    def label(self, prefix: bytes) -> bytes:
        return c_quoted(prefix + self.name)


def behavioural_diff(words: Sequence[str]) -> bytes:
    """Answer git's call of an external diff: ``path old-file old-hex old-mode new-file new-hex
    new-mode``, then for a rename the new path and git's own header lines."""
    if len(words) == 1:
        return b"* Unmerged path " + c_quoted(os.fsencode(words[0])) + b"\n"
    if len(words) not in (7, 8, 9):
        raise OptionError("this command is for git to call. Run treespec git-setup, then git diff.")
    old = _Side(os.fsencode(words[0]), words[1], words[3])
    new = _Side(os.fsencode(words[7 if words[7:] else 0]), words[4], words[6])
    header = _header(old, new, os.fsencode("".join(words[8:])))
    sides = [(side, Path(side.file).read_bytes()) for side in (old, new) if side.exists]
    if not any(looks_like_spec(content) for _, content in sides):
        return header + _text_diff(old, new)
    try:
        models = [loads(content, os.fsdecode(c_quoted(side.name))) for side, content in sides]
    except TreespecError as error:
        return header + f"treespec cannot compare these: {error}\n".encode() + _text_diff(old, new)
    if len(models) == 1:
        return header + _text_diff(old, new)
    from treespec.review.diff.comparing import compare
    from treespec.review.diff_report import DiffReport

    report = DiffReport.of(compare(models[0], models[1], effort=_EFFORT, is_brief=True))
    text = header + report.format().encode()
    # With no region or tree to report, the text is all there is to review.
    return text if report.trees or report.has_regions else text + _text_diff(old, new)


def text_without_counts(path: Path) -> bytes:
    """A spec without the counts that every retraining changes; any other file as it is.

    All else stays, comments included. A last line stands for the counts, so that a change to them
    alone still shows.
    """
    content = path.read_bytes()
    if not looks_like_spec(content) or not (counts := _COUNTS.findall(content)):
        return content
    checksum = hashlib.sha256(b"\n".join(counts)).hexdigest()[:12]
    text = _COUNTS.sub(b"", content).removesuffix(b"\n")
    return text + f"\n# Counts are left out; their checksum is {checksum}.\n".encode()


def _header(old: _Side, new: _Side, renaming: bytes) -> bytes:
    modes = ""
    if not old.exists:
        modes = f"new file mode {new.mode}\n"
    elif not new.exists:
        modes = f"deleted file mode {old.mode}\n"
    elif old.mode != new.mode:
        modes = f"old mode {old.mode}\nnew mode {new.mode}\n"
    moves = [line for line in renaming.splitlines(True) if not line.startswith(b"index ")]
    names = b"diff --git %s %s\n" % (old.label(b"a/"), new.label(b"b/"))
    return b"".join([names, modes.encode(), *moves])


def _text_diff(old: _Side, new: _Side) -> bytes:
    """git's own diff of the two copies, under their real names."""
    # The driver inherits git's stdout and pager settings, so git can say whether it would colour.
    wanted = git("config", "--get-colorbool", "color.diff", str(sys.stdout.isatty()).lower())
    colour = "--color" if wanted.strip() == b"true" else "--no-color"
    plain = ("--no-index", "--no-ext-diff", "--no-textconv", colour)
    output = git("diff", *plain, "--", old.file, new.file, ok_codes=(0, 1))
    before = old.label(b"a/") if old.exists else b"/dev/null"
    after = new.label(b"b/") if new.exists else b"/dev/null"
    text = b""
    for coloured in (lines := iter(output.splitlines(keepends=True))):
        line = _COLOUR.sub(b"", coloured)
        if line.startswith(b"index "):
            text += line
        elif line.startswith(b"Binary "):
            text += b"Binary files %s and %s differ\n" % (before, after)
        elif line.startswith(b"+++ "):
            ends = [name + b"\t" * (b" " in name) for name in (before, after)]
            text += b"".join([b"--- %s\n+++ %s\n" % tuple(ends), *lines])
    return text
