"""What the readers of scikit-learn's estimators share."""

from typing import Any

from treespec.importers.columns import Column
from treespec.importers.context import Context, Inputs
from treespec.importers.errors import check_fitted
from treespec.importers.predictors import Predictor, estimator_predictor
from treespec.importers.source_trees import SourceTree


def scikit_learn_release() -> tuple[int, ...]:
    from sklearn import __version__

    return tuple(map(int, __version__.split(".")[:2]))


def inputs_of(estimator: Any, context: Context) -> Inputs:
    check_fitted(estimator, hasattr(estimator, "n_features_in_"))
    names = getattr(estimator, "feature_names_in_", None)
    return context.inputs_for(names, estimator.n_features_in_)


def classes_of(estimator: Any) -> list[Any] | None:
    return list(estimator.classes_.tolist()) if hasattr(estimator, "classes_") else None


def natively_encoded(estimator: Any, inputs: Inputs) -> list[Column]:
    """The columns after the encoder that an estimator with native categories keeps inside."""
    columns = list(inputs.columns)
    if (encoder := _own_encoder(estimator)) is not None:
        # That needs pandas, for which the import of a LightGBM file should not wait.
        from treespec.importers.sources.scikit_learn.encoders import encoded

        positions = estimator.is_categorical_.nonzero()[0]
        coded = encoded(encoder, inputs.with_columns([columns[i] for i in positions]))
        for position, column in zip(positions, coded.columns, strict=True):
            columns[position] = column
    return columns


def columns_trained_with_missing(tree: SourceTree, n_rows: Any) -> set[int]:
    """The columns whose splits show that training had missing values.

    Without any, they are sent to the child with more rows. ``n_rows`` has shape (nodes,).
    """
    is_left_larger = n_rows[tree.left] > n_rows[tree.right]
    is_learned = (tree.missing_goes_left != is_left_larger) | (tree.threshold > 1e308)
    return set(tree.column[is_learned & (tree.left >= 0)].tolist())


def scikit_predictor(estimator: Any) -> Predictor:
    predict = estimator_predictor(estimator, hasattr(estimator, "classes_"))
    return (lambda rows: predict(rows.astype(object))) if has_object_encoder(estimator) else predict


def has_object_encoder(estimator: Any) -> bool:
    """An encoder that was fitted on objects, as a table of mixed types becomes, fails on floats."""
    encoder = _own_encoder(estimator)
    return encoder is not None and all(levels.dtype == object for levels in encoder.categories_)


def _own_encoder(estimator: Any) -> Any:
    has_categories = getattr(estimator, "is_categorical_", None) is not None
    return estimator._preprocessor.transformers_[0][1] if has_categories else None
