"""Settling the float type in which each of a pipeline's scalers works."""

from collections.abc import Collection, Sequence
from typing import Any

from treespec.errors import brief
from treespec.importers.columns import Numbers
from treespec.importers.context import Inputs
from treespec.importers.errors import DATA_OPTION, SourceError
from treespec.importers.sources.scikit_learn import float_evidence
from treespec.importers.sources.scikit_learn.float_evidence import Scaling
from treespec.importers.sources.scikit_learn.preprocessing import inputs_after
from treespec.importers.sources.scikit_learn.thresholds import Thresholds, thresholds_of


def typed_inputs(steps: Sequence[Any], estimator: Any, raw: Inputs) -> Inputs:
    """The inputs that ``steps`` make for ``estimator``, rounded as they were in training.

    The type comes from the steps' own statistics, from ``data=``, or from the estimator's
    thresholds. If none of them tells and it may decide a training row's branch, this raises
    SourceError.
    """
    # If one step shows that its columns are float32, they were for the steps before it too.
    inputs = as_given = inputs_after(steps, raw)
    float32_names = as_given.float32_names()
    typed_by_data = {column.name for column in raw.columns if column.dtype is not None}
    untyped = raw.with_dtype(None)
    if float32_names or typed_by_data:
        inputs = inputs_after(steps, _as_float32(untyped, float32_names))
    # Each group of columns has one type. An array's columns are all one group.
    groups = {names: [scaler] for names, scaler in inputs.untyped_scalers.items()}
    if groups and not raw.by_name:
        groups = {frozenset(raw.names): list(inputs.untyped_scalers.values())}
    thresholds = thresholds_of(estimator) if groups else None
    for names, scalers in groups.items():
        assert thresholds is not None
        if_float32 = inputs_after(steps, _as_float32(untyped, float32_names | names))
        scalings = _scalings(if_float32, inputs, names)
        first_name = next(name for name in raw.names if name in names)
        if _was_float32(scalers, first_name, thresholds, scalings, names <= typed_by_data):
            float32_names |= names
    return inputs_after(steps, _as_float32(raw, float32_names)) if float32_names else as_given


def _as_float32(raw: Inputs, names: Collection[str]) -> Inputs:
    return raw.with_columns([c.given_as_float32() if c.name in names else c for c in raw.columns])


def _scalings(if_float32: Inputs, if_float64: Inputs, names: Collection[str]) -> dict[int, Scaling]:
    """Both ways of scaling each of the estimator's columns that comes from one of ``names``."""
    scalings = {}
    for index, pair in enumerate(zip(if_float32.columns, if_float64.columns, strict=True)):
        single, double = pair
        if not isinstance(single, Numbers) or not isinstance(double, Numbers):
            continue
        if single.name in names and single.steps != double.steps and not double.is_constant:
            scalings[index] = Scaling(single.steps, double.steps)
    return scalings


def _was_float32(
    scalers: Sequence[Any],
    first_name: str,
    thresholds: Thresholds,
    scalings: dict[int, Scaling],
    is_float64_in_data: bool,
) -> bool:
    summed = {float_evidence.type_of_sums(scaler) for scaler in scalers}
    if "float64" in summed:
        return False
    evidence = float_evidence.threshold_evidence(thresholds, scalings)
    if is_float64_in_data:
        # If the rows were converted for training only, the self-check will say so.
        return evidence.verdict == "float32"
    scaler = f"the {type(scalers[0]).__name__} for {brief(first_name)}"
    if float_evidence.looks_like_float16(thresholds, scalings):
        raise float_type_error(f"{scaler} seems to have been given float16, which rounds coarsely")
    if evidence.verdict is not None:
        return evidence.verdict == "float32"
    if evidence.n_disputed:
        raise float_type_error(
            f"{scaler} does not record whether it was given float32 or float64, and rows that lie "
            "on a threshold take another branch in each"
        )
    # No training row's branch depends on the type, so take the likelier. Where thresholds lie on
    # training values, n_disputed has shown that only for float64.
    return summed == {"float32"} and thresholds.placement != "value"


def float_type_error(problem: str) -> SourceError:
    return SourceError(
        f"{problem}. Pass the training rows in their own types with {DATA_OPTION}: "
        "as a frame, an array or Parquet, since CSV keeps no types. If the model has no column "
        "names, pass only its columns."
    )
