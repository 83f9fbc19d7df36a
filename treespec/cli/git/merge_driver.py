"""How git merges a YAML file: a spec by its structure, and any other as git would have."""

import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from treespec.cli.common import remark
from treespec.cli.git.repository import c_quoted, looks_like_spec
from treespec.errors import OptionError, SpecError
from treespec.files import write_file
from treespec.git import GitError, git
from treespec.spec import loads

# Not 1 or 2, so that the shell can tell a conflict from a Python that could not run us.
CONFLICT = 3
PLACEHOLDERS = "OABLPSXY"


class _Call(NamedTuple):
    """What git passes, in the order of ``PLACEHOLDERS``. The result replaces the file ``ours``.

    git before 2.44 has no labels to give, and leaves their placeholders as they are.
    """

    base: str
    ours: str
    theirs: str
    marker_size: str
    path: str
    base_label: str
    our_label: str
    their_label: str


def merge_file(words: Sequence[str]) -> bool:
    """Answer git's call of a merge driver, and say whether the merge is clean."""
    if len(words) != len(_Call._fields) or not words[3].isdecimal():
        raise OptionError(
            "this command is for git to call. Run treespec git-setup, then git merge."
        )
    call = _Call(*words)
    contents = [Path(file).read_bytes() for file in call[:3]]
    name = os.fsdecode(c_quoted(os.fsencode(call.path)))
    driver = _driver_without_us(call.path)
    # A list of dependencies, such as "treespec: 1.2", has the key treespec but no features.
    if not any(looks_like_spec(text) and b"features" in text for text in contents[1:]):
        return _merge_as_git_would(call, driver)
    if driver in ("text", "treespec"):
        try:
            return _merge_specs(call, contents, name)
        except SpecError as error:
            remark(f"treespec: {error}\ntreespec: so {name} is merged line by line.")
    if not _merge_as_git_would(call, driver):
        return False
    try:
        loads(Path(call.ours).read_bytes(), name)
    except SpecError as error:
        remark(f"treespec: the lines merge, but the spec does not load. {error}")
        return False
    return True


def _merge_specs(call: _Call, contents: list[bytes], name: str) -> bool:
    from treespec.review.merge_report import MergeReport
    from treespec.review.merging.specs import merge_versions
    from treespec.review.merging.versions import Version
    from treespec.spec.sections import KnownTrees

    known: KnownTrees = {}
    base = Version.read(contents[0], f"the base of {name}", known) if contents[0] else None
    ours = Version.read(contents[1], f"our {name}", known)
    theirs = Version.read(contents[2], f"their {name}", known)
    style = _setting("merge.conflictStyle") or "merge"
    report = MergeReport(merge_versions(base, ours, theirs, style, int(call.marker_size)))
    remark(f"treespec: {name}: {report.format().rstrip()}")
    # Last, so that whatever fails before leaves the file for the shell to merge by lines.
    write_file(call.ours, report.text.encode())
    return not report.conflicts


def _driver_without_us(path: str) -> str:
    """The driver that the user's attributes name for a path.

    git-setup's lines outrank .gitattributes, so git is asked with an empty .git in their place.
    """
    with tempfile.TemporaryDirectory() as folder:
        git("init", "-q", "--bare", "--template=", folder, isolated=True)
        options = [f"--git-dir={folder}", "--work-tree=.", "-c", "core.bare=false"]
        answer = git(*options, "check-attr", "-z", "merge", "--", path, isolated=True)
    value = os.fsdecode(answer.split(b"\0")[2])
    if value == "unspecified":
        return _setting("merge.default") or "text"
    return {"set": "text", "unset": "binary"}.get(value, value)


def _merge_as_git_would(call: _Call, driver: str) -> bool:
    if driver != "treespec" and (command := _setting(f"merge.{driver}.driver")):
        values = dict(zip(PLACEHOLDERS, map(shlex.quote, call), strict=True)) | {"%": "%"}
        filled = re.sub("%(.)", lambda found: values.get(found[1], found[0]), command)
        return subprocess.run(filled, shell=True).returncode == 0
    if driver == "binary":
        return False
    labels = [call.our_label, call.base_label, call.their_label]
    if labels[0] == "%X":
        heads = [value for key, value in os.environ.items() if key.startswith("GITHEAD_")]
        others = [head for head in heads if head != "HEAD"]
        labels = ["HEAD", "base", others[0] if len(others) == 1 else "theirs"]
    options = [f"--marker-size={call.marker_size}", *(f"-L{label}" for label in labels)]
    options += ["--union"] * (driver == "union")
    try:
        git("merge-file", *options, "--", call.ours, call.base, call.theirs)
    except GitError:  # There are conflicts, or the file is not text.
        return False
    return True


def _setting(key: str) -> str:
    return os.fsdecode(git("config", "--get", key, ok_codes=(0, 1))).removesuffix("\n")
