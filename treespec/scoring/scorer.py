"""Predictions for tables and single rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from treespec.errors import ModelError
from treespec.model import Model, Split
from treespec.model.lowering import Among, Compare, lower
from treespec.scoring.links import linked, winners
from treespec.tables import as_table, read_column


class Scorer:
    def __init__(self, model: Model) -> None:
        self.model = model

    def _leaves(self, rows: Any) -> Any:
        model = self.model
        table = as_table(rows, list(model.features))
        columns = {}
        for feature in model.used_features:
            x = read_column(table, feature).astype(np.float64)
            if feature.is_category:
                x[x < 0] = np.nan
            elif span := feature.missing_span:
                x[(x >= span[0]) & (x <= span[1])] = np.nan
            columns[feature.name] = x
        for tree in model.trees:
            found = np.full(len(table), -1)
            pending: list[Any] = [(0, np.arange(len(table)))]
            while pending:
                index, at = pending.pop()
                if index is None or not len(at):
                    continue
                node = tree.nodes[index]
                if not isinstance(node, Split):
                    found[at] = index
                    continue
                routing = lower(node)
                for test, way in routing.tests:
                    x = columns[routing.feature.name][at]
                    if isinstance(test, Compare):
                        passed = x <= test.cut if test.low_side else x > test.cut
                    else:
                        passed = np.isin(x, test.codes) if isinstance(test, Among) else np.isnan(x)
                    pending.append((way.child, at[passed]))
                    at = at[~passed]
                pending.append((routing.default.child, at))
            yield tree, found

    def _raw(self, rows: Any) -> Any:
        model, outputs = self.model, self.model.outputs
        raw: Any = None
        for tree, found in self._leaves(rows):
            if raw is None:
                raw = np.zeros((len(found), outputs.width))
                if model.combine and model.combine.base:
                    raw += model.combine.base
            values = np.zeros((len(tree.nodes) + 1, outputs.width))
            values[-1] = np.nan
            first = outputs.first_output(tree.output)
            for index, leaf in tree.leaves():
                scores = outputs.scores(leaf)
                values[index, first : first + len(scores)] = scores
            raw += values[found]
        return raw / model.divisors

    def predict(self, rows: Any, threads: int | None) -> Any:
        model = self.model
        if isinstance(rows, Mapping) and not any(np.ndim(cell) for cell in rows.values()):
            one = self.predict([rows], threads).tolist()[0]
            return None if one != one else one
        if model.classes is None:
            raw = self._raw(rows)
            return (linked(model, model.combine, raw) if model.combine else raw)[:, 0]
        if model.combine:
            codes = winners(model, model.combine, self._raw(rows))
        else:
            ((tree, found),) = self._leaves(rows)
            known = model.outputs.class_codes
            by_node = [known.get(getattr(node, "predict", None), -1) for node in tree.nodes]  # type: ignore[arg-type]
            codes = np.array([*by_node, -1])[found]
        if isinstance(model.classes[0], str) or (codes < 0).any():
            return np.array([*model.classes, None], dtype=object)[codes]
        return np.array(model.classes)[codes]

    def predict_proba(self, rows: Any, threads: int | None) -> Any:
        model = self.model
        if model.classes is None:
            raise ModelError("a regression model has no probabilities. Use predict.")
        if isinstance(rows, Mapping) and not any(np.ndim(cell) for cell in rows.values()):
            return self.predict_proba([rows], threads)[0]
        raw = self._raw(rows)
        return linked(model, model.combine, raw) if model.combine else raw
