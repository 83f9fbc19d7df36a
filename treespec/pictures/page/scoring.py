"""The trees as arrays, with which the page's ``model.js`` sends a row down them."""

import base64
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treespec.codegen.output_stage import OutputStage
from treespec.model import Condition, Interval, Model
from treespec.model.arrays import Forest
from treespec.model.condition_texts import condition_texts
from treespec.model.guards import admitted, is_guarded
from treespec.pictures.page.fields import script_number
from treespec.prediction import leaf_values
from treespec.text.wording import Wording


def packed(numbers: NDArray[Any], dtype: str) -> str:
    """An array's bytes as text. That is exact, and a browser reads it far faster than digits."""
    return base64.b64encode(np.ascontiguousarray(numbers, dtype).tobytes()).decode()


def scoring_data(model: Model, forest: Forest, wording: Wording) -> dict[str, Any]:
    """Nodes are those of ``forest``, and their values are as in ``NodeValues``. Branches with the
    same condition share an entry of ``conditions``. A row must pass all the ``guards``."""
    children = np.flatnonzero(forest.parent >= 0)
    conditions: list[Condition] = []
    condition_of_node = np.zeros(len(forest.parent), np.int32)
    if len(children):
        conditions, condition_of_node[children] = forest.destinations().take(children).distinct()
    guards = [admitted(feature) for feature in model.used_features if is_guarded(feature)]
    scores = leaf_values.scores(model, forest)
    has_labels = model.combine is None and model.classes is not None
    return {
        "conditions": _condition_records(model, conditions, wording),
        "guards": _condition_records(model, guards, wording),
        "roots": forest.roots.tolist(),
        "stop": packed(forest.stop, "<i4"),
        "condition": packed(condition_of_node, "<i4"),
        "leaf": packed(scores.row_of_node, "<i4"),
        "values": packed(scores.table, "<f8"),
        "nColumns": scores.table.shape[1],
        "firstOutputs": scores.first_outputs.tolist(),
        "widths": scores.widths.tolist(),
        "base": scores.base.tolist(),
        "labels": leaf_values.labels(model, forest).table.ravel().tolist() if has_labels else None,
        "isEnsemble": model.combine is not None,
        "divisors": [OutputStage(model).divisors.get(k, 1) for k in range(len(scores.base))],
        "bonuses": OutputStage(model).bonuses,
    }


def _condition_records(
    model: Model, conditions: Sequence[Condition], wording: Wording
) -> list[list[Any]]:
    """For each condition: its field, the numbers or codes that it takes, whether it takes missing
    values, and its words as a phrase and as an edge's label. The exact words, which are true of
    missing and unlisted values too, follow if they differ."""
    position_of = {feature.name: k for k, feature in enumerate(model.used_features)}
    phrases, exact_phrases = wording.phrase_each(conditions), condition_texts(conditions)
    records = []
    for condition, phrase, exact in zip(conditions, phrases, exact_phrases, strict=True):
        feature = condition.feature
        taken: list[Any]
        if isinstance(condition, Interval):
            taken = [script_number(condition.first), script_number(condition.last)]
        else:
            taken = condition.codes + [len(feature.values)] * condition.unlisted
        record: list[Any] = [position_of[feature.name], taken, int(condition.missing)]
        record += [phrase or exact, wording.edge_label(condition)]
        if phrase != exact or feature.is_category:
            record += [exact, wording.edge_label(condition, is_exact=True)]
        records.append(record)
    return records
