"""The stages of a Spark pipeline, in one form for a live model and a saved one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

SEARCHES = ("CrossValidatorModel", "TrainValidationSplitModel")
TREE_MODELS = tuple(
    f"{method}{task}Model"
    for method in ("DecisionTree", "RandomForest", "GBT")
    for task in ("Classification", "Regression")
)
INDEXER, ENCODER, ASSEMBLER = "StringIndexerModel", "OneHotEncoderModel", "VectorAssembler"
DECODER = "IndexToString"


class SparkLeaf(NamedTuple):
    """``statistics`` are each class's weight or, in a regression, the weight and then sums."""

    prediction: float
    statistics: list[float]
    rows: int | None


class SparkSplit(NamedTuple):
    """A row goes to the first child if its cell is at most ``threshold`` or, in a column of
    ``n_categories`` codes, is among ``left_codes``."""

    column: int
    children: tuple[int, int]
    threshold: float = 0.0
    left_codes: frozenset[int] = frozenset()
    n_categories: int | None = None


@dataclass(frozen=True)
class Stage:
    """A fitted stage.

    Attributes:
        kind: The name of its class.
        params: Spark's parameters, with their defaults.
        labels: A StringIndexer's labels for each of its columns.
        category_sizes: A OneHotEncoder's number of categories for each of its columns.
        trees: Each tree's nodes by their ids. The root's is 0.
    """

    kind: str
    params: Mapping[str, Any]
    labels: Sequence[Sequence[str]] = ()
    category_sizes: Sequence[int] = ()
    trees: Sequence[Mapping[int, SparkSplit | SparkLeaf]] = ()
    tree_weights: Sequence[float] = ()
    n_features: int = 0
    n_classes: int | None = None

    def columns(self) -> list[tuple[str, str]]:
        """Each input column of an indexer or an encoder, with its output column."""
        if "inputCol" in self.params:
            return [(self.params["inputCol"], self.params["outputCol"])]
        return list(zip(self.params["inputCols"], self.params["outputCols"], strict=True))
