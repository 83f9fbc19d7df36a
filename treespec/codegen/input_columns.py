"""The names of an export's inputs, and the values that it cannot hold."""

from collections.abc import Iterable, Mapping

from treespec.errors import ModelError, OptionError, brief, suggest
from treespec.model import Feature, Model
from treespec.model.features import check_text

LARGEST_WHOLE_DOUBLE = 2**53


def renamed_columns(model: Model, columns: Mapping[str, str] | None) -> dict[str, str]:
    """Each feature's column: its own name, unless ``columns`` gives it another."""
    if not isinstance(columns, Mapping | None):
        raise OptionError(f"columns must map features to columns, not {brief(columns)}.")
    for name, column in (columns or {}).items():
        if name not in model.features:
            raise OptionError(
                f"the model has no feature {brief(name)}. {suggest(name, model.features)}"
            )
        check_text(column, f"the column of {brief(name)}")
    return {name: (columns or {}).get(name, name) for name in model.features}


def input_columns(model: Model, columns: Mapping[str, str] | None) -> dict[str, str]:
    """The same for a file that has an input for every feature, so that each needs its own name."""
    named = renamed_columns(model, columns)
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


def check_whole_numbers(
    model: Model, features: Iterable[Feature], largest: float = LARGEST_WHOLE_DOUBLE
) -> None:
    """Refuse a class, or a value of ``features``, that would be taken for its neighbours."""
    for values in (model.classes or (), *(feature.values for feature in features)):
        for value in values:
            if isinstance(value, int) and abs(value) > largest:
                raise ModelError(
                    f"the class or category {brief(value)} is too large a number for this "
                    "target to hold exactly. Put quotes round it, and those beside it, in the "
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
