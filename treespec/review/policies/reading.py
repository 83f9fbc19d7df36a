"""A policy file or list -> statements about one model."""

import os
from collections.abc import Iterable

from treespec.errors import ModelError, OptionError, SpecError, brief
from treespec.files import PathLike, read_bytes
from treespec.model import Model
from treespec.review.policies.claims import Statement
from treespec.review.policies.lines import LineCleaner
from treespec.review.policies.sentences import SentenceReader

MAX_BYTES = 2**20


def read_given_policy(policy: "PathLike | Iterable[str] | None", model: Model) -> list[Statement]:
    """``policy`` is a file's path or a list of statements. None is the one that the model's
    ``training`` records, if any."""
    if isinstance(policy, str) and " " in policy and not os.path.exists(policy):
        raise OptionError(
            f"there is no policy file {brief(policy)}. Check the path, or if that is a statement, "
            "pass it in a list."
        )
    if isinstance(policy, str | os.PathLike):
        return _read_policy_file(policy, model)
    source = "<policy>"
    if policy is None:
        policy, source = model.training.get("policy"), "the policy in the spec's training"
        if policy is None:
            return []
    lines = list(policy) if isinstance(policy, Iterable) and not isinstance(policy, str) else None
    if lines is None or not all(isinstance(line, str) for line in lines):
        raise OptionError(
            f"the policy is {brief(policy)}, but must be a list of statements, such as "
            "['never uses gender']."
        )
    return read_policy("\n".join(lines), model, source)


def read_policy(text: str, model: Model, source: str = "<policy>") -> list[Statement]:
    """One statement on each line; blank lines and comments are skipped."""
    statements, cleaner = [], LineCleaner(model)
    for number, line in enumerate(text.splitlines(), 1):
        try:
            if sentence := cleaner.sentence(line):
                statements.append(SentenceReader(model, sentence).statement(number))
        except ModelError as error:
            raise SpecError(str(error), source, number) from None
    if not statements:
        raise SpecError("the policy has no statement. Add one, like: never uses gender", source)
    return statements


def _read_policy_file(path: PathLike, model: Model) -> list[Statement]:
    content = read_bytes(path, at_most=MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise SpecError("the policy is over 1 MiB, which is the limit. Split it.", str(path))
    try:
        return read_policy(content.decode("utf-8-sig"), model, str(path))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise SpecError("this is not UTF-8. Save the policy as UTF-8.", str(path), line) from None
