"""scikit-learn's Pipeline, and the searches and wrappers that hold one estimator."""

from dataclasses import replace
from typing import Any, NamedTuple

from treespec.importers.context import Context
from treespec.importers.errors import NeedsProbing, SourceError, check_fitted
from treespec.importers.overrides import refuse_overrides
from treespec.importers.predictors import Predictor, estimator_predictor, on_sparse_rows
from treespec.importers.source import HOLDERS, Imported, is_a, read_source, reader_for
from treespec.importers.sources.scikit_learn import wrappers
from treespec.importers.sources.scikit_learn.estimators import has_object_encoder, inputs_of
from treespec.importers.sources.scikit_learn.steps import Step, active_steps
from treespec.importers.user_rows import is_sparse_matrix


class _Parts(NamedTuple):
    """The ``steps`` that a row passes through, the ``estimator`` at their end, and the ``wrappers``
    that change its answer, outermost first."""

    steps: list[Step]
    estimator: Any
    wrappers: list[Any]


def recognises(source: object) -> bool:
    return is_a(source, "sklearn", *HOLDERS)


def read(source: Any, context: Context) -> Imported:
    parts = _taken_apart(source)
    imported = _folded(parts, context)
    for wrapper in reversed(parts.wrappers):
        imported = wrappers.applied(wrapper, imported)
    predict = _predictor(source, parts, imported)
    is_sparse = parts.steps and is_sparse_matrix(context.raw_data)
    return imported._replace(predict=on_sparse_rows(predict) if is_sparse else predict)


def _taken_apart(source: Any) -> _Parts:
    steps: list[Step] = []
    around: list[Any] = []
    while True:
        refuse_overrides(source)
        if not recognises(source):
            return _Parts(steps, source, around)
        if is_a(source, "sklearn", "FrozenEstimator"):
            source = source.estimator
        elif is_a(source, "sklearn", "Pipeline"):
            inner = active_steps(source.steps)
            if not inner or isinstance(source.steps[-1][1], str | None):
                raise SourceError("this Pipeline ends in no estimator. Fit it with one.")
            steps += inner[:-1]
            source = inner[-1].transformer
        elif is_a(source, "sklearn", "BaseSearchCV"):
            check_fitted(source, hasattr(source, "cv_results_"))
            if not hasattr(source, "best_estimator_"):
                raise SourceError("this search kept no best estimator. Fit it with refit=True.")
            source = source.best_estimator_
        else:
            around.append(source)
            source = wrappers.held_by(source)


def _folded(parts: _Parts, context: Context) -> Imported:
    """The estimator's model on the raw columns.

    The common steps are folded from their fitted attributes, which is quicker than probing them
    and needs no rows. A pipeline with any other step is probed as a whole.
    """
    steps, estimator, has_rows = parts.steps, parts.estimator, context.raw_data is not None
    # A wrapper is checked as a whole, and only probing writes rows in the user's own types.
    must_probe = has_rows and bool(parts.wrappers) and _refuses_float_categories(estimator)
    if not steps and not must_probe:
        return read_source(estimator, context)
    # These need pandas, for which the import of a small file should not wait.
    from treespec.importers.sources.scikit_learn.float_types import typed_inputs
    from treespec.importers.sources.scikit_learn.preprocessing import have_known_folds

    if have_known_folds(steps) and not must_probe:
        try:
            raw = context.with_types(inputs_of(steps[0].transformer, context))
            inputs = typed_inputs([step.transformer for step in steps], estimator, raw)
            return read_source(estimator, replace(context, inputs=inputs))
        except NeedsProbing:
            if not has_rows:
                raise
    from treespec.importers.sources.scikit_learn import probing

    reader_for(estimator)  # Refuse an estimator that has no trees, before asking for rows.
    check_fitted(estimator, _is_fitted(estimator))
    return probing.read(steps, estimator, context)


def _is_fitted(estimator: Any) -> bool:
    if is_a(estimator, "catboost", "CatBoost"):
        return bool(estimator.is_fitted())
    return hasattr(estimator, "n_features_in_")


def _refuses_float_categories(estimator: Any) -> bool:
    """Whether the estimator fails on categories that are written as floats, as the check's rows
    have them. Its own reader's predictor converts those."""
    has_categories = is_a(estimator, "catboost", "CatBoost") and estimator.get_cat_feature_indices()
    return bool(has_categories) or has_object_encoder(estimator)


def _predictor(source: Any, parts: _Parts, imported: Imported) -> Predictor:
    """The user's own object where it can take the check's rows, so that the check also covers how
    it was taken apart. Otherwise its steps, and then the estimator's own predictor."""
    if parts.wrappers or imported.rewrite or not _refuses_float_categories(parts.estimator):
        has_classes = imported.model.classes is not None
        return estimator_predictor(
            source, has_classes and hasattr(parts.estimator, "predict_proba")
        )

    def in_parts(rows: Any) -> tuple[Any, Any]:
        assert imported.predict is not None
        for step in parts.steps:
            rows = step.transformer.transform(rows)
        return imported.predict(rows)

    return in_parts
