"""What the readers of scikit-learn's estimators share."""

from collections.abc import Sequence
from typing import Any

from treespec.importers.columns import Column
from treespec.importers.errors import check_fitted
from treespec.importers.preprocessing import ordinal
from treespec.importers.source import Context, Inputs


def inputs_of(estimator: Any, context: Context) -> Inputs:
    check_fitted(estimator, hasattr(estimator, "n_features_in_"))
    names = getattr(estimator, "feature_names_in_", None)
    return context.inputs_for(names, estimator.n_features_in_)


def classes_of(estimator: Any) -> list[Any] | None:
    return list(estimator.classes_.tolist()) if hasattr(estimator, "classes_") else None


def natively_encoded(estimator: Any, columns: Sequence[Column]) -> list[Column]:
    """The columns after the encoder that an estimator with native categories keeps inside."""
    encoded = list(columns)
    if getattr(estimator, "is_categorical_", None) is not None:
        places = estimator.is_categorical_.nonzero()[0]
        encoder = estimator._preprocessor.transformers_[0][1]
        for place, column in zip(
            places, ordinal(encoder, [columns[i] for i in places]), strict=True
        ):
            encoded[place] = column
    return encoded


def bit_positions(words: Sequence[int]) -> set[int]:
    """The members of a bitset of 32-bit words."""
    return {
        32 * i + bit for i, word in enumerate(words) if word for bit in range(32) if word >> bit & 1
    }
