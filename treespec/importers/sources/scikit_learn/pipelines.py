"""scikit-learn's Pipeline, and the searches and wrappers that hold one estimator."""

from dataclasses import replace
from typing import Any

from treespec.importers.context import Context
from treespec.importers.errors import SourceError, check_fitted
from treespec.importers.source import Imported, is_a, read_source
from treespec.importers.sources.scikit_learn.estimators import inputs_of
from treespec.importers.sources.scikit_learn.preprocessing import through


def recognises(source: object) -> bool:
    return is_a(source, "sklearn", "Pipeline", "BaseSearchCV", "FrozenEstimator")


def read(source: Any, context: Context) -> Imported:
    if is_a(source, "sklearn", "FrozenEstimator"):
        return read_source(source.estimator, context)
    if is_a(source, "sklearn", "Pipeline"):
        return _read_pipeline(source, context)
    check_fitted(source, hasattr(source, "cv_results_"))
    if not hasattr(source, "best_estimator_"):
        raise SourceError("this search kept no best estimator. Fit it with refit=True.")
    return read_source(source.best_estimator_, context)


def _read_pipeline(pipeline: Any, context: Context) -> Imported:
    *steps, last = (step for _, step in pipeline.steps if step not in (None, "passthrough"))
    # imbalanced-learn's samplers act only in training.
    steps = [step for step in steps if not hasattr(step, "fit_resample")]
    if not steps:
        return read_source(last, context)
    raw = inputs_of(steps[0], context)
    inputs = through(steps, raw)
    if (narrow := inputs.narrow_names()) != raw.narrow_names():
        # One step has shown that its columns are float32, which they were for those before it too.
        columns = [column.narrowed() if column.name in narrow else column for column in raw.columns]
        inputs = through(steps, raw.with_columns(columns))
    imported = read_source(last, replace(context, inputs=inputs))
    ask = imported.ask

    def prepared(rows: Any) -> Any:
        for step in steps:
            rows = step.transform(rows)
        return rows

    return imported._replace(ask=ask and (lambda rows: ask(prepared(rows))))
