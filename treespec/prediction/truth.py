"""A table's target column, by which models, rules and diffs are judged and trees updated."""

from treespec.errors import DataError, brief
from treespec.model import Model
from treespec.prediction.metrics import read_truth
from treespec.tables import Table


def with_target(table: Table, model: Model, target: str | None) -> Table:
    """The table, with a file's header for the target matched as those for the features are."""
    return table.named_like([*model.features, target]) if target and table.is_text else table


def check_labels(model: Model, table: Table, target: str | None) -> None:
    """Labels that are all spelled otherwise would make every prediction look wrong."""
    truth, is_known = read_truth(model, table, target)
    if model.classes is not None and (truth[is_known] == len(model.classes)).all():
        raise DataError(
            f"{table.source}: no value of {brief(target)} is one of the model's classes, such as "
            f"{brief(model.classes[0])}. Spell them as the spec does."
        )
