"""Planning a query: what the engine can take, which stages it needs, and how they meet the table.

The stages are common table expressions, each reading the one before: the inputs, the sums of the
trees in batches, and then whatever the output stage would otherwise have to repeat.
"""

import re
from collections import defaultdict
from collections.abc import Mapping

from treespec.codegen.names import Names
from treespec.codegen.output_stage import filled
from treespec.codegen.program import Program
from treespec.codegen.sql.dialects import DIALECTS
from treespec.codegen.sql.inputs import Inputs
from treespec.codegen.sql.results import Results
from treespec.codegen.sql.spelling import Spelling, bracketed, finished, indented
from treespec.errors import ModelError, OptionError, brief, check_choice
from treespec.model import Model, Value
from treespec.prediction.output_columns import distinct_columns, proba_column

# What dbt or Spark would run, even in a quoted name.
_TEMPLATE_MARK = re.compile(r"\{[{%#]|\$\{")


class Query:
    """A model as SQL, which is ``text``. The arguments are the options of docs/exporting.md."""

    def __init__(
        self,
        model: Model,
        dialect: str | None,
        *,
        table: str,
        name: str,
        columns: Mapping[str, str],
        proba: bool,
        expression: bool,
    ) -> None:
        if dialect is None:
            raise OptionError(
                f"SQL differs from engine to engine. Add --dialect {'|'.join(DIALECTS)}."
            )
        check_choice("dialect", dialect, DIALECTS)
        for feature in columns:
            check_choice("feature", feature, model.features)
        self.dialect = DIALECTS[dialect]
        self.spelling = Spelling(self.dialect)
        self._table, self._name, self._proba, self._is_bare = table, name, proba, expression
        self._columns = {feature: columns.get(feature, feature) for feature in model.features}

        in_table = " ".join([*model.features, *columns.values()])
        self._row = Names(reserved=in_table, ignores_case=True).take("source_row")
        self._names = Names(reserved=self._row, ignores_case=True)
        self.program = Program(model, self._names, calibrates=True, orders_votes=True)
        self._model = self.program.model
        scores = self._names.take_all(self.program.scored_classes, "score_")
        self._scores = list(map(self.spelling.identifier, scores or [self._names.take("score")]))

        row = None if expression else self._row
        self._inputs = Inputs(self.program, self.spelling, self._columns, row)
        self.results = Results(self.program, self.spelling, self._inputs)
        self._check_names()
        self._check_outputs()
        self._stages: dict[str, str] = {}
        self.text = finished(self._expression() if expression else self._select())

    def identifier(self, name: str) -> str:
        """A name in quotes, for a template's own SQL."""
        return finished(self.spelling.identifier(name))

    def _check_names(self) -> None:
        features_of = defaultdict(list)
        for feature, column in self._columns.items():
            features_of[self.spelling.column_key(column)].append(feature)
        used = {found.feature.name for found in self.program.inputs}
        for rivals in features_of.values():
            if len(rivals) > 1 and not used.isdisjoint(rivals):
                raise OptionError(
                    f"{self.dialect.title} takes the columns of {brief(rivals[0])} and "
                    f"{brief(rivals[1])} for one. Give one another name in the table, and add "
                    "--column FEATURE=COLUMN."
                )
        if not self._is_bare and self.spelling.column_key(self._name) in features_of:
            raise OptionError(
                f"a feature's column is named {brief(self._name)}, as the result would be. "
                "Add --name, with another name for the result."
            )

    def _check_outputs(self) -> None:
        dialect, classes, n_inputs = self.dialect, self._model.classes, len(self.program.inputs)
        width = len(classes if self._proba and classes else self._scores)
        if n_inputs + 2 * width > dialect.most_columns or width > dialect.most_classes:
            raise ModelError(
                f"{dialect.title} has no room for {n_inputs} features and {width} classes in one "
                "query. Use DuckDB or Spark, or a smaller model."
            )
        if self._proba and self._is_bare:
            raise OptionError(
                "a bare expression is one value, and has no probabilities. Leave out --proba."
            )
        if self._proba and not classes:
            raise OptionError("a regression model has no probabilities. Leave out --proba.")

    def _expression(self) -> str:
        if self._model.combine is None:
            return self._leaf_prediction()
        first, *later = self._batches()
        if later:
            raise OptionError(
                f"a sum of over {self.dialect.most_terms} trees does not fit one expression in "
                f"{self.dialect.title}. Leave out --expression, for a full SELECT."
            )
        totals = map(self.results.total, map(self.spelling.constant, self.program.base), first)
        raws = [self.results.raw(bracketed(total), slot) for slot, total in enumerate(totals)]
        return self.results.prediction(raws)

    def _select(self) -> str:
        table = ".".join(map(self.spelling.identifier, self._table.split(".")))
        source = f"{table} AS {self._row}"
        operands = self._inputs.operands
        reads = [f"{read} AS {operands[name]}" for name, read in self._inputs.reads.items()]
        if self.dialect.layout == "row":
            self._add_stage("tree_inputs", [filled(self.dialect.row, x=self._row), *reads], source)
        else:
            self._add_stage("tree_inputs", reads)
        if self._model.combine is None:
            probabilities = self.results.leaf_numbers(self._model.tree) if self._proba else []
            return self._joined(source, self._leaf_prediction(), probabilities)
        raws = self._add_sums()
        calibrated = self._add_calibration(raws)
        probabilities = []
        if self._proba:
            probabilities = self.results.probabilities(raws, self._add_powers(raws), calibrated)
        return self._joined(source, self.results.prediction(raws, calibrated), probabilities)

    def _leaf_prediction(self) -> str:
        if self._model.classes:
            return self.results.leaf_label()
        return self.results.leaf_numbers(self._model.tree)[0]

    def _batches(self) -> list[list[list[str]]]:
        """The trees' terms by batch and then by score, with no more in a sum than it may hold."""
        terms: list[list[str]] = [[] for _ in self._scores]
        for tree in self._model.trees:
            first = self._model.outputs.first_output(tree.output)
            for slot, term in enumerate(self.results.leaf_numbers(tree), first):
                terms[slot].append(term)
        longest = max(map(len, terms))
        size = self.dialect.most_terms or longest
        return [
            [
                self.results.with_bonus(of_score[start : start + size], start, earlier=score)
                for score, of_score in zip(self._scores, terms, strict=True)
            ]
            for start in range(0, longest, size)
        ]

    def _add_sums(self) -> list[str]:
        """Add a stage for each batch of trees, and give the raw scores."""
        batches = self._batches()
        starts = list(map(self.spelling.constant, self.program.base))
        for number, batch in enumerate(batches, 1):
            is_last = number == len(batches)
            selected = [self._row] if self.dialect.layout == "row" else []
            if not is_last:
                selected += self._inputs.operands.values()
            for score, start, terms in zip(self._scores, starts, batch, strict=True):
                selected.append(f"{self.results.total(start, terms)} AS {score}")
            self._add_stage("tree_sums" if is_last else f"tree_sums_{number}", selected)
            starts = self._scores
        return [self.results.raw(score, slot) for slot, score in enumerate(self._scores)]

    def _add_calibration(self, raws: list[str]) -> str | None:
        """If the model is calibrated, add its stages and give the second class's probability."""
        calibration = self.program.output_stage.calibration
        if calibration is None:
            return None
        names = self._names.take_all(["uncalibrated", "calibrated"])
        before, after = map(self.spelling.identifier, names)
        self._add_stage("tree_linked", ["*", f"{self.results.linked(raws[-1])} AS {before}"])
        calibrated = self.results.calibrated(calibration, before)
        self._add_stage("tree_calibrated", ["*", f"{calibrated} AS {after}"])
        return after

    def _add_powers(self, raws: list[str]) -> list[str]:
        """If the link is softmax, add a stage for its numerators and give their names."""
        if self.program.output_stage.probabilities != "softmax":
            return []
        names = self._names.take_all(self.program.scored_classes, "power_")
        powers = list(map(self.spelling.identifier, names))
        selected = [f"{self.results.power(raws, k)} AS {power}" for k, power in enumerate(powers)]
        self._add_stage("tree_powers", ["*", *selected])
        return powers

    def _add_stage(self, title: str, selected: list[str], source: str | None = None) -> None:
        """The stage reads ``source``, or else the stage before it."""
        select = _select(selected, source or next(reversed(self._stages), None))
        if self.dialect.fence:
            select += f"\n{self.dialect.fence}"
        self._stages[title] = f"{title} AS {bracketed(select)}"

    def _from_stages(self, selected: list[str]) -> str:
        stages = ",\n".join(self._stages.values())
        return f"WITH {stages}\n{_select(selected, next(reversed(self._stages)))}"

    def _joined(self, source: str, prediction: str, probabilities: list[str]) -> str:
        """The table's own columns, and then the results."""
        own = f"{self._row}.*"
        names = [self.spelling.identifier(name) for name in (self._name, *self._proba_columns())]

        def named(values: list[str]) -> list[str]:
            return [f"{value} AS {name}" for value, name in zip(values, names, strict=True)]

        if self.dialect.layout == "row":
            return self._from_stages([own, *named([prediction, *probabilities])])
        if self.dialect.layout == "lateral":
            subquery = bracketed(self._from_stages(named([prediction, *probabilities])))
            join = f"CROSS JOIN LATERAL {subquery} AS tree_results"
            return f"SELECT {own}, tree_results.*\nFROM {source}\n{join}"
        unpacked = [f"json_extract(tree_proba.value, '$[{k}]')" for k in range(len(probabilities))]
        values = [bracketed(self._from_stages([prediction])), *unpacked]
        select = _select([own, *named(values)], source)
        if not probabilities:
            return select
        packed = "json_array(json_array" + bracketed(",\n".join(probabilities)) + ")"
        subquery = bracketed(self._from_stages([packed]))
        return f"{select}\nCROSS JOIN json_each({subquery}) AS tree_proba"

    def _proba_columns(self) -> list[str]:
        classes = self._model.classes if self._proba else None
        return distinct_columns(
            list(map(_inert_proba_column, classes or ())),
            taken=[self._name, *self._columns.values()],
            key=self.spelling.column_key,
            max_bytes=self.dialect.longest_name,
        )


def _inert_proba_column(label: Value) -> str:
    """Names have no escapes, so a label that would be run as a template gives only its words."""
    if _TEMPLATE_MARK.search(str(label)):
        label = Names().take(label, "_").removeprefix("_")
    return proba_column(label)


def _select(selected: list[str], source: str | None) -> str:
    select = "SELECT\n  " + indented(",\n".join(selected or ["NULL"]))
    return f"{select}\nFROM {source}" if source else select
