"""Planning a query: its names, and the stages that it needs.

A small tree is one CASE. An ensemble has stages: the inputs, the sums of the trees in batches, and
then whatever the output stage would otherwise have to repeat.
"""

import re
from collections import defaultdict
from collections.abc import Mapping

from treespec.codegen.input_columns import renamed_columns
from treespec.codegen.names import Names
from treespec.codegen.program import Program
from treespec.codegen.sql import limits
from treespec.codegen.sql.comments import escape_comment
from treespec.codegen.sql.dialects import DIALECTS
from treespec.codegen.sql.inputs import Inputs
from treespec.codegen.sql.layouts import GUARDS, LAYOUTS, Added, plain_select
from treespec.codegen.sql.results import Results
from treespec.codegen.sql.spelling import Spelling, bracketed, finished, table_parts
from treespec.errors import OptionError, brief
from treespec.model import Model, Value
from treespec.prediction.output_columns import distinct_columns, leaf_column_names, proba_column

# What dbt, Spark or sqlcmd would run, even in a quoted name.
_TEMPLATE_MARK = re.compile(r"\{[{%#]|\$[{(]")
# A tree with more leaves than this is written for the engine rather than for a reader.
_MOST_LEAVES_TO_READ = 100


class Query:
    """A model as SQL, which is ``text``. The arguments are the options of docs/sql.md."""

    escape_comment = escape_comment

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
        leaf: bool = False,
        keep_case: bool = False,
    ) -> None:
        if dialect is None:
            raise OptionError(
                f"SQL differs from engine to engine. Add --dialect {'|'.join(DIALECTS)} "
                "(in Python, dialect=)."
            )
        if dialect not in list(DIALECTS):
            # The nearest spelling may be another engine: that of mssql is mysql.
            raise OptionError(
                f"unknown dialect {brief(dialect)}. Choose from {', '.join(DIALECTS)}."
            )
        self.dialect = DIALECTS[dialect]
        self.spelling = Spelling(self.dialect, keep_case)
        self._table = table_parts(table, self.dialect)
        self._name, self._is_bare = name, expression
        self._proba, self._leaf = proba, leaf
        self._columns = renamed_columns(model, columns)
        self._check_options(model, keep_case)
        limits.check_model(self.dialect, model, proba=proba, leaf=leaf)

        in_table = " ".join([*model.features, *columns.values()])
        self._row = Names(reserved=in_table, ignores_case=True).take("source_row")
        # MySQL's names hold no character beyond 16 bits.
        self._names = Names(reserved=self._row, letters="A-\uffff", ignores_case=True)
        is_small = model.combine is None and model.tree.n_leaves <= _MOST_LEAVES_TO_READ
        self.program = Program(
            model, self._names, numbered=leaf or is_small, calibrates=True, orders_votes=True
        )
        self._model, self._has_guards = self.program.model, self.program.model is not model
        scores = self._names.take_all(self.program.scored_classes, "score_")
        self._scores = scores or [self._names.take("score")]
        self._check_names()

        self._quoted_table = ".".join(
            self.spelling.identifier(part.name, keep_case=part.was_quoted) for part in self._table
        )
        self._layout = LAYOUTS[self.dialect.layout](self.spelling, self._quoted_table, self._row)
        can_read_once = any(f.kind in self._layout.input_kinds for f in model.used_features)
        self._reads_once = can_read_once and (self.dialect.has_long_reads or not is_small)
        self._has_stages = not expression and (self._reads_once or model.combine is not None)
        owner = self._layout.owner if self._has_stages else ""
        self._inputs = Inputs(self.program, self.spelling, self._columns, owner)
        self.results = Results(
            self.program, self.spelling, self._inputs, model, is_bare=expression, comments=is_small
        )
        self.text = finished(self._expression() if expression else self._select())
        limits.check_text(self.dialect, self.text)

    def identifier(self, name: str) -> str:
        """A name in quotes, for a template's own SQL."""
        return finished(self.spelling.identifier(name))

    @property
    def advice(self) -> list[str]:
        """What a reader needs to know of this engine's SQL, as lines of a comment."""
        dialect, kinds = self.dialect, {found.feature.kind for found in self.program.inputs}
        is_large = sum(tree.n_leaves for tree in self._model.trees) > 200
        applies = [
            (dialect.advice_on_numbers, "number" in kinds),
            (dialect.advice_on_text, "text" in kinds),
            (dialect.advice_on_names, self.spelling.folds_names),
            (dialect.advice_when_large, is_large),
        ]
        return [line for line, is_needed in applies if line and is_needed] + self._inputs.advice

    def _check_options(self, model: Model, keep_case: bool) -> None:
        for key, what, is_given in (
            ("proba", "probabilities", self._proba),
            ("leaf", "leaf column", self._leaf),
        ):
            if is_given and self._is_bare:
                raise OptionError(
                    f"a bare expression is one value, and has no {what}. "
                    f"Leave out --{key} ({key}=True)."
                )
        if self._proba and not model.classes:
            raise OptionError("a regression has no probabilities. Leave out --proba (proba=True).")
        if keep_case and not self.dialect.folded_names:
            raise OptionError(
                f"names always keep their case in SQL for {self.dialect.title}. "
                "Leave out --keep-case (keep_case=True)."
            )

    def _check_names(self) -> None:
        features_of = defaultdict(list)
        for feature, column in self._columns.items():
            features_of[self.spelling.column_key(column)].append(feature)
        used = [found.feature.name for found in self.program.inputs]
        for feature in used:
            if len(rivals := features_of[self.spelling.column_key(self._columns[feature])]) > 1:
                raise OptionError(
                    f"{self.dialect.title} takes the columns of {brief(rivals[0])} and "
                    f"{brief(rivals[1])} for one. Give one another name in the table, and add "
                    "--column FEATURE=COLUMN (columns=)."
                )
            remedy = "Say what the table calls it, with --column FEATURE=COLUMN (columns=)."
            limits.check_name(self.dialect, self._columns[feature], remedy)
        if self._is_bare:
            return
        limits.check_name(self.dialect, self._name, "Give another with --name (name=).")
        for part in self._table:
            limits.check_name(self.dialect, part.name, "Correct --table (table=).")
        if self.spelling.column_key(self._name) in features_of:
            raise OptionError(
                f"a feature's column is named {brief(self._name)}, as the result would be. "
                "Add --name (name=), with another name for the result."
            )

    def _expression(self) -> str:
        if self._model.combine is None:
            return self.results.leaf_prediction()
        first, *later = self._batches()
        if later:
            raise OptionError(
                f"a sum of over {self.dialect.most_terms} trees does not fit one expression in "
                f"{self.dialect.title}. Leave out --expression (expression=True), for a full "
                "SELECT."
            )
        totals = self._totals(first, first_tree=0, earlier=[])
        raws = [self.results.raw(bracketed(total), slot) for slot, total in enumerate(totals)]
        return self.results.prediction(raws)

    def _select(self) -> str:
        results, layout = self.results, self._layout
        if self._reads_once:
            self._inputs.read_once(layout)
        admitted = None
        if self._leaf and self._has_guards and self._model.trees[1:]:
            (admitted,) = layout.add_stage(
                GUARDS, {self._names.take("admitted"): results.admitted()}
            )
        probabilities = []
        if self._model.combine is None:
            prediction = results.leaf_prediction()
            if self._proba:
                probabilities = results.leaf_values(self._model.tree)
        else:
            raws = self._add_sums(admitted)
            calibrated = self._add_calibration(raws)
            prediction = results.prediction(raws, calibrated)
            if self._proba:
                probabilities = results.probabilities(raws, self._add_powers(raws), calibrated)
        names = list(map(self.spelling.identifier, [self._name, *self._further_columns()]))
        leaves = results.leaf_numbers(admitted) if self._leaf else []
        added = Added(names, prediction, probabilities, leaves)
        if self._has_stages:
            return layout.select(added)
        # BigQuery would take a column that has the table's name for the whole row.
        key = self.spelling.column_key
        is_clash = key(self._table[-1].name) in map(key, self._columns.values())
        return plain_select(added, self._quoted_table + (f" AS {self._row}" if is_clash else ""))

    def _batches(self) -> list[list[list[str]]]:
        """The trees' terms by batch and then by score, with no more in a sum than it may hold."""
        terms: list[list[str]] = [[] for _ in self._scores]
        for tree in self._model.trees:
            first = self._model.outputs.first_output(tree.output)
            for slot, term in enumerate(self.results.leaf_values(tree), first):
                terms[slot].append(term)
        longest = max(map(len, terms))
        size = self.dialect.most_terms or longest
        return [
            [of_score[start : start + size] for of_score in terms]
            for start in range(0, longest, size)
        ]

    def _totals(self, batch: list[list[str]], first_tree: int, earlier: list[str]) -> list[str]:
        """Each score after a batch, given the ``earlier`` scores of any batch before it."""
        starts = earlier or map(self.spelling.constant, self.program.base)
        return [
            self.results.total(start, self.results.with_bonus(terms, first_tree, earlier=start))
            for start, terms in zip(starts, batch, strict=True)
        ]

    def _add_sums(self, admitted: str | None) -> list[str]:
        """Add a stage for each batch of trees, and give the raw scores."""
        batches = self._batches()
        inputs = [*self._inputs.operands.values(), *([admitted] if admitted else [])]
        scores: list[str] = []
        for number, batch in enumerate(batches, 1):
            is_last = number == len(batches)
            totals = self._totals(batch, (number - 1) * (self.dialect.most_terms or 0), scores)
            scores = self._layout.add_stage(
                "tree_sums" if is_last else f"tree_sums_{number}",
                dict(zip(self._scores, totals, strict=True)),
                needed=[] if is_last and not self._leaf else inputs,
            )
        return [self.results.raw(score, slot) for slot, score in enumerate(scores)]

    def _add_calibration(self, raws: list[str]) -> str | None:
        """If the model is calibrated, add its stages and give the second class's probability."""
        calibration = self.program.output_stage.calibration
        if calibration is None:
            return None
        before, after = self._names.take_all(["uncalibrated", "calibrated"])
        (linked,) = self._layout.add_stage("tree_linked", {before: self.results.linked(raws[-1])})
        calibrated = self.results.calibrated(calibration, linked)
        return self._layout.add_stage("tree_calibrated", {after: calibrated})[0]

    def _add_powers(self, raws: list[str]) -> list[str]:
        """If the link is softmax, add a stage for its numerators and give their names."""
        if self.program.output_stage.probabilities != "softmax":
            return []
        names = self._names.take_all(self.program.scored_classes, "power_")
        powers = {name: self.results.power(raws, slot) for slot, name in enumerate(names)}
        return self._layout.add_stage("tree_powers", powers)

    def _further_columns(self) -> list[str]:
        """The names of the probabilities and the leaves."""
        classes = self._model.classes if self._proba else None
        leaves = leaf_column_names(self._model) if self._leaf else []
        return distinct_columns(
            [*map(self._proba_column, classes or ()), *leaves],
            taken=[self._name, *self._columns.values()],
            key=self.spelling.column_key,
            max_bytes=self.dialect.longest_name,
        )

    def _proba_column(self, label: Value) -> str:
        """Names have no escapes, so a label that the engine would refuse, or that would be run as
        a template, gives only its words."""
        cut = distinct_columns([proba_column(label)], max_bytes=self.dialect.longest_name)[0]
        if _TEMPLATE_MARK.search(str(label)) or not limits.is_name(self.dialect, cut):
            label = Names().take(label, "_").removeprefix("_")
        return proba_column(label)
