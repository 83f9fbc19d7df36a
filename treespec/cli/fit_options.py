"""The flags that ``fit`` and ``tune`` share."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from treespec.cli.common import SPEC_SUFFIXES, check_distinct, protect
from treespec.cli.flag_values import comma_list, named_values
from treespec.errors import OptionError, brief

GROWING = "Growing (the first large job also compiles, once)"

# The sections of --help.
COLUMNS = "Columns and rows"
SIZE = "The tree's size"
REPORTS = "Reports"


def option(section: str | None, metavar: str, help: str, default: str | bool = True) -> Any:
    return typer.Option(metavar=metavar, help=help, show_default=default, rich_help_panel=section)


Target = Annotated[str, option(None, "COL", "The column to predict.")]
Algorithm = Annotated[str, option(None, "cart|id3|c4.5", "How to grow the tree.")]
Task = Annotated[
    str | None,
    option(None, "TASK", "classification or regression.", "what the target suggests"),
]
Metric = Annotated[
    str | None,
    option(
        None,
        "NAME",
        "What the size is chosen by: brier, log_loss, auc or accuracy; rmse or mae.",
        "brier, or rmse",
    ),
]
Cost = Annotated[
    list[str] | None,
    option(None, "CLASS=COST", "The cost of missing a class, where others cost 1."),
]
Policy = Annotated[Path | None, option(None, "FILE", "Statements to keep, as for check.")]
Seed = Annotated[int, option(None, "N", "Decides the cross-validation's folds.")]
Prune = Annotated[
    str,
    option(
        SIZE,
        "auto|none|cv|ALPHA",
        "auto prunes CART by cross-validation, C4.5 by expected errors, and ID3 not at all. "
        "cv prunes any by cross-validation, and a number is the penalty for each leaf.",
    ),
]
Drop = Annotated[list[str] | None, option(COLUMNS, "COL", "Leave this column out.")]
Keep = Annotated[
    list[str] | None, option(COLUMNS, "COL", "Use it although it looks like an identifier.")
]
Categorical = Annotated[
    list[str] | None, option(COLUMNS, "COL", "Take it as a category although it holds numbers.")
]
Ordered = Annotated[
    list[str] | None,
    option(COLUMNS, "COL=LOW,...,HIGH", "A category's values in order, or COL=sorted."),
]
Group = Annotated[
    str | None, option(COLUMNS, "COL", "Rows that agree in this column are held out together.")
]
Weights = Annotated[str | None, option(COLUMNS, "COL", "The column of row weights.")]
ClassWeight = Annotated[
    list[str] | None, option(COLUMNS, "CLASS=WEIGHT", "A class's weight, or the word balanced.")
]


def protect_outputs(
    spec: Path | None, results: Path | None, plot: Path | None, *inputs: Path | None
) -> None:
    """Refuse, before any work, files that would overwrite an input or each other."""
    from treespec.text.display import check_plot_path

    check_distinct({"-o": spec, "--results": results, "--plot": plot})
    protect(spec, *inputs, suffixes=SPEC_SUFFIXES)
    if results is not None:
        protect(results, *inputs, suffixes=[".csv"])
    if plot is not None:
        protect(plot, *inputs, suffixes=[plot.suffix.lower()])
        check_plot_path(plot)


def class_weights(words: list[str] | None) -> dict[str, float] | str | None:
    if not words or words == ["balanced"]:
        return words[0] if words else None
    return named_values(words, float, "--class-weight", "balanced, or one CLASS=WEIGHT", "yes=5")


def costs(words: list[str] | None) -> dict[str, float] | None:
    return named_values(words, float, "--cost", "one CLASS=COST", "yes=5")


def orders(words: list[str] | None) -> dict[str, list[str] | str]:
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
        found[name] = listed if listed == "sorted" else comma_list(listed)
    return found


def number_or_word(word: str | None) -> Any:
    """Such as 20, 0.02, 2% or auto. ``Settings`` says which words it takes."""
    if word is None:
        return None
    for kind in (int, float):
        with suppress(ValueError):
            return kind(word)
    return word
