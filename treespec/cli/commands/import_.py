import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

import treespec
from treespec.cli.common import SPEC_SUFFIXES, OutputOption, emit, protect, remark
from treespec.cli.flag_values import comma_list
from treespec.cli.table_options import TableReader, reads_table
from treespec.files import read_bytes

if TYPE_CHECKING:
    from treespec.model import Model

_TREES_LOOKED_AT = 3
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,14}")


@reads_table
def command(
    source: Annotated[
        Path, typer.Argument(metavar="MODEL", help="The saved model, or a decision table.")
    ],
    output: OutputOption = None,
    feature_names: Annotated[
        str | None, typer.Option(metavar="A,B,...", help="Names for the model's columns, in order.")
    ] = None,
    class_names: Annotated[
        str | None, typer.Option(metavar="A,B,...", help="Names for the model's classes, in order.")
    ] = None,
    target: Annotated[
        str | None, typer.Option(metavar="NAME", help="The name of what the model predicts.")
    ] = None,
    data: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The training table, for what the model does not keep."),
    ] = None,
    missing: Annotated[
        float | None,
        typer.Option(
            metavar="X",
            help="What stood for a missing value in XGBoost's rows; 0 for a sparse matrix.",
        ),
    ] = None,
    rounds: Annotated[
        str | None,
        typer.Option(
            metavar="best|all", help="The rounds to keep of an XGBoost model that stopped early."
        ),
    ] = None,
    category_codes: Annotated[
        bool,
        typer.Option(
            "--category-codes", help="XGBoost's or LightGBM's category columns hold 0, 1, 2, ..."
        ),
    ] = False,
    threshold: Annotated[
        float | None,
        typer.Option(
            metavar="P", help="Predict the second class where its probability is at least this."
        ),
    ] = None,
    task: Annotated[
        str | None,
        typer.Option(
            metavar="TASK",
            help="classification or regression, for a decision table that gives numbers.",
        ),
    ] = None,
    trust_pickle: Annotated[
        bool, typer.Option("--trust-pickle", help="Load a pickle, which runs the code in it.")
    ] = False,
    *,
    read: TableReader,
) -> None:
    """Turn a trained model into a spec that decides exactly as it does.

    MODEL is an XGBoost, LightGBM or CatBoost file, a pickle of one of their models or of
    scikit-learn's, a Spark model's folder, PMML, or a nested dict as JSON. It may also be a
    decision table, as CSV or .xlsx, whose first matching row wins, or the JSON of treespec rules.

    Example: treespec import booster.json --class-names no,yes -o model.yaml
    """
    protect(output, source, data, suffixes=SPEC_SUFFIXES)
    model = treespec.import_model(
        _model_source(source, read),
        feature_names=_names(feature_names),
        class_names=_labels(_names(class_names)),
        target=target,
        data=read(data),
        missing=missing,
        rounds=cast(Any, rounds),  # import_model checks these words.
        category_codes=category_codes,
        threshold=threshold,
        task=cast(Any, task),
        trust_pickle=trust_pickle,
    )
    emit(treespec.dumps(model), output)
    _point_to_rounding(model)


def _model_source(path: Path, read: TableReader) -> object:
    """The path, or a decision table's cells, read as the flags say."""
    from treespec.importers.sources.decision_table import is_table_path

    if not is_table_path(path):
        return path
    from treespec.tables.grid import MAX_BYTES, read_grid

    return read_grid(read_bytes(path, at_most=MAX_BYTES + 1), str(path), read.options())


def _point_to_rounding(model: "Model") -> None:
    """Say so, if the first trees have a threshold that is short but for its last digits."""
    from treespec.model import Model
    from treespec.review.rounding import Rounding

    trees = model.trees[:_TREES_LOOKED_AT]
    moves = Rounding(Model(trees, model.features, combine=model.combine, check=False)).moves
    if shortened := [move for move in moves if len(repr(move.old)) - len(repr(move.new)) > 5]:
        move = min(shortened, key=lambda move: len(repr(move.new)))
        remark(
            f"Thresholds such as {move.old!r} are exact. treespec simplify --round shortens them."
        )


def _labels(names: list[str] | None) -> list[str] | list[int] | None:
    """Classes such as 10,20 are numbers, as they would be in a table."""
    return list(map(int, names)) if names and all(map(_WHOLE.fullmatch, names)) else names


def _names(listed: str | None) -> list[str] | None:
    return None if listed is None else comma_list(listed)
