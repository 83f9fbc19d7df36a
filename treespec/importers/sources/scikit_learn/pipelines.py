"""scikit-learn's Pipeline, and the searches and wrappers that hold one estimator."""

from dataclasses import replace
from typing import Any

from treespec.importers.asking import Ask, asking
from treespec.importers.context import Context
from treespec.importers.errors import SourceError, check_fitted
from treespec.importers.overrides import refuse_overrides
from treespec.importers.source import Imported, is_a, read_source
from treespec.importers.sources.scikit_learn.estimators import has_object_encoder, inputs_of
from treespec.importers.user_rows import is_sparse_matrix


def recognises(source: object) -> bool:
    return is_a(source, "sklearn", "Pipeline", "BaseSearchCV", "FrozenEstimator")


def read(source: Any, context: Context) -> Imported:
    steps, last = _unwrapped(source)
    if not steps:
        imported = read_source(last, context)
        return imported._replace(ask=_asking(source, steps, last, imported))
    from treespec.importers.sources.scikit_learn.float_types import typed_inputs

    raw = context.with_types(inputs_of(steps[0], context))
    imported = read_source(last, replace(context, inputs=typed_inputs(steps, last, raw)))
    ask = _asking(source, steps, last, imported)
    return imported._replace(ask=_on_sparse_rows(ask) if raw.is_sparse else ask)


def _unwrapped(source: Any) -> tuple[list[Any], Any]:
    """The transformers that a row passes through, and the estimator at their end."""
    steps: list[Any] = []
    while True:
        refuse_overrides(source)
        if not recognises(source):
            # imbalanced-learn's samplers act only in training.
            return [step for step in steps if not _is_sampler(step)], source
        if is_a(source, "sklearn", "FrozenEstimator"):
            source = source.estimator
        elif is_a(source, "sklearn", "Pipeline"):
            *before, source = (s for _, s in source.steps if s not in (None, "passthrough"))
            steps += before
        else:
            check_fitted(source, hasattr(source, "cv_results_"))
            if not hasattr(source, "best_estimator_"):
                raise SourceError("this search kept no best estimator. Fit it with refit=True.")
            source = source.best_estimator_


def _is_sampler(step: Any) -> bool:
    return hasattr(step, "fit_resample") and not hasattr(step, "transform")


def _asking(source: Any, steps: list[Any], last: Any, imported: Imported) -> Ask:
    """Ask the user's own object, so that the check also covers how it was taken apart."""
    has_categories = is_a(last, "catboost", "CatBoost") and last.get_cat_feature_indices()
    if not has_categories and not has_object_encoder(last):
        return asking(source, imported.model.classes is not None and hasattr(last, "predict_proba"))

    def in_parts(rows: Any) -> tuple[Any, Any]:
        """These estimators refuse categories that are written as floats, as test rows have them.
        Their own readers respell those."""
        assert imported.ask is not None
        for step in steps:
            rows = step.transform(rows)
        return imported.ask(rows)

    return in_parts


def _on_sparse_rows(ask: Ask) -> Ask:
    from scipy.sparse import csr_matrix

    return lambda rows: ask(rows if is_sparse_matrix(rows) else csr_matrix(rows))
