"""A pipeline's transformers: naming them, running them, and reading what they give."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from treespec.importers.errors import SourceError
from treespec.importers.source import is_a
from treespec.importers.user_rows import is_sparse_matrix

# The user's rows -> a frame, an array or a sparse matrix.
Transform: TypeAlias = Callable[[Any], Any]


class Step(NamedTuple):
    """A transformer, with the name that the user gave it."""

    name: str
    transformer: Any

    @property
    def is_named_by_user(self) -> bool:
        """make_pipeline and its like name a step for its class."""
        return not self.name.startswith(type(self.transformer).__name__.lower())

    def __str__(self) -> str:
        kind = type(self.transformer).__name__
        function = getattr(getattr(self.transformer, "func", None), "__name__", None)
        label = kind if function is None else f"{kind}({function})"
        place = f" in {self.name!r}" if self.is_named_by_user else ""
        return f"the pipeline step {label}{place}"


class StepFailure(SourceError):
    """A step raised on the rows that it was given. The message describes its error."""


def active_steps(pairs: Iterable[tuple[str, Any]]) -> list[Step]:
    """Those of a pipeline's steps that take part in a prediction."""
    steps = (Step(*pair) for pair in pairs if not isinstance(pair[1], str | None))
    # imbalanced-learn's samplers act only in training.
    return [
        step
        for step in steps
        if hasattr(step.transformer, "transform") or not hasattr(step.transformer, "fit_resample")
    ]


def transformed(steps: Iterable[Step], rows: Any) -> Any:
    """The rows after the steps, which may write into them. Raises StepFailure."""
    with trying():
        for step in steps:
            rows = step.transformer.transform(rows)
    return rows


@contextmanager
def trying() -> Iterator[None]:
    """Run the user's code quietly and in this thread, and turn its errors into StepFailure."""
    import joblib

    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")  # Probes hold unseen and extreme values on purpose.
            with joblib.parallel_config("sequential"):
                yield
    except Exception as error:
        raise StepFailure(
            f"{type(error).__name__}: {' '.join(str(error).split())[:200].rstrip('.')}"
        ) from error


def nested_steps(
    steps: Iterable[Step], before: Transform = lambda rows: rows
) -> Iterator[tuple[Step, Transform]]:
    """Each step, after those inside it, with the function from the user's rows to its output."""
    from sklearn.utils import _safe_indexing

    for step in steps:
        outer = step.transformer
        if is_a(outer, "sklearn", "Pipeline"):
            inner = active_steps(outer.steps)
            yield from nested_steps((_within(step, part) for part in inner), before)
        elif is_a(outer, "sklearn", "FrozenEstimator"):
            yield from nested_steps([Step(step.name, outer.estimator)], before)
        elif is_a(outer, "sklearn", "FeatureUnion"):
            for part in active_steps(outer.transformer_list):
                yield from nested_steps([part], before)
        elif is_a(outer, "sklearn", "ColumnTransformer"):
            for name, inside, columns in getattr(outer, "transformers_", ()):
                if outer._transformer_to_input_indices[name]:
                    chosen = _then(before, partial(_safe_indexing, indices=columns, axis=1))
                    yield from nested_steps(active_steps([(name, inside)]), chosen)
        before = _then(before, partial(transformed, [step]))
        yield step, before


def _within(outer: Step, inner: Step) -> Step:
    """A step that make_pipeline named goes by the name of that pipeline, if the user chose one."""
    takes_name = outer.is_named_by_user and not inner.is_named_by_user
    return inner._replace(name=outer.name) if takes_name else inner


def _then(first: Transform, second: Transform) -> Transform:
    return lambda rows: second(first(rows))


def output_columns(output: Any, positions: Sequence[int] | None = None) -> list[Any]:
    """Some or all of the columns of a step's output, as arrays.

    XGBoost tells a zero that a sparse matrix stores from one that it leaves out, so a stored zero
    becomes the least float64, which every estimator rounds back to zero.
    """
    if is_sparse_matrix(output):
        stored = output.tocsc()[:, slice(None) if positions is None else positions].astype(float)
        stored.data[stored.data == 0] = 5e-324
        return list(stored.toarray().T)
    output = as_frame_or_array(output)
    chosen = range(output.shape[1]) if positions is None else positions
    if isinstance(output, np.ndarray):
        return [output[:, position] for position in chosen]
    return [output.iloc[:, position].to_numpy() for position in chosen]


def as_frame_or_array(output: Any) -> Any:
    """A step's dense output as a pandas frame, or as an array of shape (rows, columns)."""
    if hasattr(output, "to_pandas"):
        output = output.to_pandas()
    if is_a(output, "pandas", "DataFrame"):
        return output
    cells = np.asarray(output)
    return cells.reshape(len(cells), -1)


def two_rows(output: Any, start: int) -> Any:
    """A copy of two rows of a step's output. Steps that squeeze their input fail on just one."""
    if is_sparse_matrix(output):
        return output.tocsr()[start : start + 2]
    dense = as_frame_or_array(output)
    return (dense if isinstance(dense, np.ndarray) else dense.iloc)[start : start + 2].copy()
