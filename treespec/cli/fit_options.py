"""The flags that ``fit`` and ``tune`` share."""

import csv
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from treespec.cli.common import SPEC_SUFFIXES, check_distinct, protect
from treespec.cli.named_values import named_values
from treespec.errors import OptionError, brief

GROWING = "Growing (the first large job also compiles, once)"

Target = Annotated[str, typer.Option(metavar="COL", help="The column to predict.")]
Algorithm = Annotated[str, typer.Option(metavar="cart|id3|c4.5", help="How to grow the tree.")]
Task = Annotated[
    str | None,
    typer.Option(metavar="classification|regression", help="By default, what the target suggests."),
]
Prune = Annotated[
    str,
    typer.Option(
        metavar="auto|none|cv|ALPHA",
        help="auto prunes CART by cross-validation, C4.5 by expected errors, and ID3 not at all. "
        "cv prunes any by cross-validation, and a number is the penalty for each leaf.",
    ),
]
Drop = Annotated[list[str] | None, typer.Option(metavar="COL", help="Leave out; repeatable.")]
Keep = Annotated[
    list[str] | None,
    typer.Option(metavar="COL", help="Use although it looks like an identifier; repeatable."),
]
Categorical = Annotated[
    list[str] | None,
    typer.Option(metavar="COL", help="Take as a category although it holds numbers; repeatable."),
]
Ordered = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COL=LOW,...,HIGH",
        help="A category's values in order, or COL=sorted; repeatable.",
    ),
]
Metric = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="What held-out rows judge by: brier, log_loss, auc, accuracy; rmse, mae.",
        show_default="brier, or rmse",
    ),
]
Cost = Annotated[
    list[str] | None,
    typer.Option(
        metavar="CLASS=COST",
        help="The cost of missing a class, where others cost 1. It picks labels; repeatable.",
    ),
]
Weights = Annotated[str | None, typer.Option(metavar="COL", help="The column of row weights.")]
ClassWeight = Annotated[
    list[str] | None,
    typer.Option(metavar="balanced|CLASS=WEIGHT", help="Weigh the classes; repeatable."),
]
Group = Annotated[
    str | None,
    typer.Option(metavar="COL", help="Rows that agree in this column are held out together."),
]
Policy = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Statements to keep, as for check.")
]
Seed = Annotated[int, typer.Option(metavar="N", help="Decides the cross-validation's folds.")]


def protect_outputs(data: Path, spec: Path | None, results: Path | None, plot: Path | None) -> None:
    """Refuse, before any work, files that would overwrite the table or each other."""
    from treespec.learning.plots import check_plot_path

    check_distinct({"-o": spec, "--results": results, "--plot": plot})
    protect(spec, data, suffixes=SPEC_SUFFIXES)
    if results is not None:
        protect(results, data, suffixes=[".csv"])
    if plot is not None:
        protect(plot, data, suffixes=[plot.suffix.lower()])
        check_plot_path(plot)


def class_weights(words: list[str] | None) -> dict[str, float] | str | None:
    if not words or words == ["balanced"]:
        return words[0] if words else None
    return named_values(words, float, "--class-weight", "balanced, or one CLASS=WEIGHT", "yes=5")


def costs(words: list[str] | None) -> dict[str, float] | None:
    return named_values(words, float, "--cost", "one CLASS=COST", "yes=5")


def orders(words: list[str] | None) -> dict[str, list[str] | str]:
    """A value that holds a comma stands in double quotes, as in a CSV file."""
    found: dict[str, list[str] | str] = {}
    for word in words or ():
        name, _, listed = word.partition("=")
        if not listed:
            raise OptionError(
                f"--ordered {brief(word)} gives no order. List the values from the lowest up, as "
                "in --ordered size=low,medium,high, or write --ordered grade=sorted."
            )
        if name in found:
            raise OptionError(f"--ordered names {brief(name)} twice. Give it once.")
        rows = csv.reader(listed.splitlines(), skipinitialspace=True)
        values = [value.strip() for row in rows for value in row]
        found[name] = listed if listed == "sorted" else values
    return found


def number_or_word(word: str | None) -> Any:
    """Such as 20, 0.02, 2% or auto. ``Settings`` says which words it takes."""
    if word is None:
        return None
    for kind in (int, float):
        with suppress(ValueError):
            return kind(word)
    return word
