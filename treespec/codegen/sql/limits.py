"""Refusing what an engine would refuse, or would get wrong, with the remedy."""

import re
from collections import Counter
from itertools import islice

from treespec.codegen.sql.dialects import Dialect
from treespec.errors import ModelError, OptionError, brief
from treespec.model import Model

_SMALLER = "Use DuckDB or Spark, or a smaller model, such as `treespec distill` makes."
# A comment; or else, in the group, a literal, a name between brackets or a number.
_TOKEN = re.compile(r"--.*|('(?:[^']|'')*'|\[(?:[^]]|]])*]|\b[0-9][0-9.]*(?:e[-+]?[0-9]+)?|NULL)")


def is_name(dialect: Dialect, name: str) -> bool:
    """Whether a column or table of this engine can have the name."""
    return not (dialect.bad_name and re.search(dialect.bad_name, name, re.DOTALL))


def check_name(dialect: Dialect, name: str, remedy: str) -> None:
    if not is_name(dialect, name):
        raise OptionError(
            f"{brief(name)} cannot be a name in {dialect.title}, where a name has "
            f"{dialect.name_rule}. {remedy}"
        )


def check_model(dialect: Dialect, model: Model, *, proba: bool, leaf: bool) -> None:
    """What can be told before any SQL is written."""
    n_inputs, n_leaf_columns = len(model.used_features), len(model.trees) if leaf else 0
    width = model.outputs.width if model.combine else 1
    if proba and model.classes:
        width = len(model.classes)
    if n_inputs + 2 * width > dialect.most_columns or width > dialect.most_classes:
        raise ModelError(
            f"{dialect.title} has no room for {n_inputs} features and {width} classes in one "
            f"query. {_SMALLER}"
        )
    if n_inputs + 2 * width + n_leaf_columns > dialect.most_columns:
        raise ModelError(
            f"{dialect.title} has no room for a leaf column for each of {n_leaf_columns} trees. "
            "Leave out --leaf (leaf=True)."
        )
    if (n_terms := _longest_sum(model)) > dialect.most_batches * (dialect.most_terms or n_terms):
        raise ModelError(
            f"{dialect.title} cannot join enough stages to add up {n_terms:,} trees. {_SMALLER}"
        )


def _longest_sum(model: Model) -> int:
    """The most trees that feed one score."""
    counts = Counter(tree.output for tree in model.trees)
    return counts.pop(None, 0) + max(counts.values(), default=0)


def check_text(dialect: Dialect, sql: str) -> None:
    if dialect.most_bytes and (size := len(sql.encode())) > dialect.most_bytes:
        raise ModelError(
            f"the query would have {size:,} bytes, and {dialect.title} takes "
            f"{dialect.most_bytes:,}. {_SMALLER}"
        )
    if dialect.most_operands:
        operands = (token for token in _TOKEN.finditer(sql) if token[1])
        if next(islice(operands, dialect.most_operands, None), None):
            raise ModelError(
                f"the query would have over {dialect.most_operands:,} names and constants, which "
                f"is all that {dialect.title} takes. {_SMALLER}"
            )
