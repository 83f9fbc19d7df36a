"""Rewriting a spec in place, which would otherwise destroy its comments."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from treespec.cli.common import remark
from treespec.files import read_bytes
from treespec.model import Model
from treespec.review.notes import joined_notes
from treespec.spec.comments import comments_by_line

_LINE_END = re.compile("\r\n|[\r\n\x85\u2028\u2029]")


def keeping_comments(model: Model, spec: Path, output: Path | None) -> Model:
    """If ``output`` replaces ``spec``, the model with that file's comments added to its note."""
    if output is None or not (output.is_file() and spec.is_file() and output.samefile(spec)):
        return model
    text = read_bytes(spec).decode("utf-8-sig", errors="replace")
    if "#" not in text or not (comments := list(_comments(text))):
        return model
    remark("YAML comments cannot be rewritten, so they are now in the model's note.")
    return replace(model, note=joined_notes([model.note, *comments]))


def _comments(text: str) -> Iterator[str]:
    """Each comment, with what stands before it on its line."""
    for code, comment in comments_by_line(_LINE_END.sub("\n", text)).values():
        if words := comment.strip(" \t#"):
            yield f"{code} # {words}".lstrip()
