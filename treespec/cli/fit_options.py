"""The flags that ``fit`` and ``tune`` share."""

from typing import Annotated

import typer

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
        metavar="auto|none", help="auto prunes CART by cross-validation, C4.5 by expected errors."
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
Weights = Annotated[str | None, typer.Option(metavar="COL", help="The column of row weights.")]
ClassWeight = Annotated[
    list[str] | None,
    typer.Option(metavar="balanced|CLASS=WEIGHT", help="Weigh the classes; repeatable."),
]
Seed = Annotated[int, typer.Option(metavar="N", help="Decides the cross-validation's folds.")]


def class_weights(words: list[str] | None) -> dict[str, float] | str | None:
    if not words or words == ["balanced"]:
        return words[0] if words else None
    weights = {}
    for word in words:
        label, _, weight = word.rpartition("=")
        try:
            weights[label] = float(weight)
        except ValueError:
            raise OptionError(
                f"--class-weight {brief(word)} is not understood. Write balanced, or one "
                "CLASS=WEIGHT for each flag, such as --class-weight yes=5."
            ) from None
    return weights
