"""The names of a model file's inputs, and the values that its doubles must hold."""

from collections.abc import Mapping

from treespec.errors import ModelError, OptionError, brief, suggest
from treespec.model import Model
from treespec.model.features import check_text

_LARGEST_WHOLE_DOUBLE = 2**53


def input_columns(model: Model, columns: Mapping[str, str] | None) -> dict[str, str]:
    """Each feature's input: its own name, unless ``columns`` gives it another."""
    if not isinstance(columns, Mapping | None):
        raise OptionError(f"columns must map features to columns, not {brief(columns)}.")
    for name, column in (columns or {}).items():
        if name not in model.features:
            raise OptionError(
                f"the model has no feature {brief(name)}. {suggest(name, model.features)}"
            )
        check_text(column, f"the column of {brief(name)}")
    named = {name: (columns or {}).get(name, name) for name in model.features}
    owners: dict[str, str] = {}
    for name, column in named.items():
        if not column:
            raise unusable_column(name, "its name is empty")
        if (owner := owners.setdefault(column, name)) != name:
            raise unusable_column(name, f"{brief(owner)} is read from {brief(column)} too")
    return named


def unusable_column(feature: str, cause: str) -> OptionError:
    return OptionError(
        f"the feature {brief(feature)} cannot be an input: {cause}. Give it another name with "
        "--column FEATURE=COLUMN (columns={...} in Python)."
    )


def check_doubles(model: Model) -> None:
    """Refuse a class or category that a double cannot tell from its neighbours."""
    for values in (model.classes or (), *(feature.values for feature in model.features.values())):
        for value in values:
            if isinstance(value, int) and abs(value) > _LARGEST_WHOLE_DOUBLE:
                raise ModelError(
                    f"the class or category {brief(value)} is too large a number for this "
                    "format to hold exactly. Put quotes round it, and those beside it, in the "
                    "spec to make them text."
                )


def check_empty_text(model: Model, where: str) -> None:
    """Refuse a model that tells the category "" from a missing value, which ``where`` cannot."""
    names = {feature.name for feature in model.used_features if "" in feature.codes}
    for tree in model.guarded.trees:
        if names.isdisjoint(tree.features):
            continue
        for _, split in tree.splits():
            is_tested = split.feature.name in names
            if is_tested and any(c.takes("") != c.missing for c in split.conditions):
                raise ModelError(
                    f"{brief(split.feature.name)} tells the value '' from a missing one, but in "
                    f"{where} empty text is missing. Rename the value, in the spec and the data."
                )
