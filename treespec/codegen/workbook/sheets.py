"""The workbook's sheets: the one to paste into, the rules, and the tree as steps and results."""

from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import cast

from treespec.codegen.input_columns import check_empty_text, input_columns, unusable_column
from treespec.codegen.workbook.fill_down import ROW, filled_down
from treespec.codegen.workbook.inputs import InputFormulas, has_few_digits
from treespec.codegen.workbook.steps import Steps
from treespec.errors import ModelError, OptionError, brief
from treespec.model import ClassLeaf, Model
from treespec.model.guards import GUARD, admitted
from treespec.model.spelling import name_text
from treespec.prediction.output_columns import PREDICTION, distinct_columns, proba_column
from treespec.rule_lists import RuleBook, rules
from treespec.text.xlsx import (
    MAX_COLUMNS,
    MAX_ROWS,
    Cell,
    Column,
    Formula,
    Sheet,
    column_letters,
    is_kept,
    xlsx_bytes,
)

_MOST_CELLS = 5_000_000
_MOST_VALUES = 16_000
_SPARE_COLUMNS = 500  # For those of a pasted table that the model does not read.
_RESULT_FILL = "#F3F6FA"
_STEP_COLUMNS = {"Tested": "C", "Kinds": "D", "Nears": "E", "Rests": "F"}
_HINT = "Paste a table to the right, with its header in row 1"


def workbook_bytes(
    model: Model, columns: Mapping[str, str] | None, rows: int, proba: bool
) -> bytes:
    """The workbook of a single tree.

    Args:
        columns: Gives features other names in the header.
        rows: How many rows have formulas.
        proba: Whether to add a column for each class's probability.
    """
    names = input_columns(model, columns)
    _check(model, names, rows, proba)
    book, steps = rules(model), Steps(model.guarded.tree)
    if sum(len(step.branches) for step in steps.steps) > _MOST_CELLS:
        raise ModelError(
            f"the tree needs over {_MOST_CELLS:,} cells. Use a smaller one, or export it as code."
        )
    inputs = InputFormulas(model.used_features, names, book.wording)
    labels = (model.classes or ()) if proba else ()
    scoring = _Scoring(model, names, steps, inputs, list(map(proba_column, labels)), rows)
    n_steps, n_branches = len(steps.steps), max((len(s.branches) for s in steps.steps), default=1)
    defined = {
        "Pasted": f"Predict!{scoring.pasted}",
        **{name: f"Steps!${c}$2:${c}${n_steps + 2}" for name, c in _STEP_COLUMNS.items()},
        "Branches": f"Steps!$G$2:${column_letters(5 + n_branches)}${n_steps + 2}",
        "Results": f"Results!$B$2:${column_letters(4 + len(labels))}${len(steps.result_nodes) + 1}",
        **inputs.names(),
    }
    sheets = [
        scoring.sheet(),
        book.sheet(),
        scoring.help(),
        _steps_sheet(model, steps),
        _results_sheet(model, steps, book, bool(labels)),
        *inputs.sheets(),
    ]
    return filled_down(xlsx_bytes(sheets, defined), last_row=rows + 1)


def _check(model: Model, names: Mapping[str, str], rows: int, proba: bool) -> None:
    if model.combine is not None:
        raise OptionError(
            "a workbook holds a single tree, and this model is an ensemble. Make one tree of it "
            "with distill, or export it to another format."
        )
    if proba and model.classes is None:
        raise OptionError("a regression has no probabilities. Leave out --proba (proba=True).")
    if isinstance(rows, bool) or not 0 < rows < MAX_ROWS - 1:
        raise OptionError(f"rows is {brief(rows)}, but must be from 1 to {MAX_ROWS - 2:,}.")
    check_empty_text(model, "a spreadsheet")
    for feature in model.used_features:
        if not _is_held(names[feature.name]):
            raise unusable_column(feature.name, "a cell cannot hold its name")
        if feature.kind == "text" and len(feature.values) > _MOST_VALUES:
            raise ModelError(
                f"{brief(feature.name)} has over {_MOST_VALUES:,} values, and a sheet too few "
                "columns for them. Pool the rare ones, or export the tree as code or SQL."
            )
    for values in (model.classes or (), *(feature.values for feature in model.used_features)):
        for value in values:
            if isinstance(value, str) and not _is_held(value):
                raise ModelError(
                    f"a cell cannot hold the text {brief(value)}. Give it a plainer name."
                )
            if not isinstance(value, str) and not has_few_digits(value):
                raise ModelError(
                    f"the class or category {brief(value)} has more digits than the 15 that a "
                    "spreadsheet keeps. Put quotes round it, and those beside it, in the spec to "
                    "make them text."
                )


def _is_held(text: str) -> bool:
    return is_kept(text) and "\r" not in text  # LibreOffice turns it into a line feed.


class _Scoring:
    """The sheet to paste into.

    From the left: the results, the hidden working, a remark, and the pasted table. A table of any
    width thus overwrites nothing, and filling the results down takes the working along.
    Formulas reach the table by INDEX alone, so cutting or deleting its cells moves no reference.
    """

    def __init__(
        self,
        model: Model,
        names: Mapping[str, str],
        steps: Steps,
        inputs: InputFormulas,
        probabilities: Sequence[str],
        n_rows: int,
    ) -> None:
        self._columns, self._n_rows = list(names.values()), n_rows
        self._headers: list[str] = []
        self._formulas: list[str] = []
        results = [PREDICTION, *probabilities, "rule", "if"]
        for header in results:
            self._add(header, "")
        self._n_results = len(results)
        is_used, state, result = self._add_working(len(model.used_features), steps, inputs)

        def looked_up(column: int) -> str:
            found = f"INDEX(Results,-{result},{column})"
            return f'IF({result}<0,IF(ISBLANK({found}),"",{found}),"")'

        # The numbers are columns of the range Results; see ``_results_sheet``.
        self._formulas[: len(results)] = map(
            looked_up, [1, *range(5, 5 + len(probabilities)), 2, 3]
        )
        self._last = column_letters(len(self._formulas))
        self._first_input = column_letters(len(self._formulas) + 1)
        on_cells = f'IF({state}>0,INDEX(Remarks,{state}),"")'
        remark = f'IF({looked_up(4)}="",{on_cells},{looked_up(4)})'
        self._add("remark", f'IF({is_used},{remark},IF(AND(ROW()=2,HeaderRow=1),"{_HINT}",""))')
        n_formulas = len(self._formulas)
        if n_formulas + len(names) + _SPARE_COLUMNS > MAX_COLUMNS:
            raise ModelError(
                "the tree has too many features for the columns of a sheet. Export it as code."
            )
        if n_formulas * n_rows > _MOST_CELLS:
            raise OptionError(
                f"{n_rows:,} rows need over {_MOST_CELLS:,} formulas. Ask for at most "
                f"{_MOST_CELLS // n_formulas:,} with --rows (rows=), or use predict."
            )
        last_input = column_letters(n_formulas + len(names) + _SPARE_COLUMNS - 1)
        self.pasted = f"${self._first_input}:${last_input}"

    def sheet(self) -> Sheet:
        *headers, remark = distinct_columns(self._headers, taken=self._columns)
        has_more = f"COUNTA({_rows_from('COUNTA($A:$A)+1')})>0"
        warning = f"Rows lack formulas: fill A to {self._last} down"
        # The name is ours, with at most a number added.
        header: list[Cell] = [*headers, Formula(f'IF({has_more},"{warning}","{remark}")', remark)]
        first = [Formula(formula.replace(ROW, "2")) for formula in self._formulas]
        first[-1] = first[-1]._replace(shown=_HINT)
        # The third row is the pattern for ``filled_down``.
        pattern = list(map(Formula, self._formulas))
        rows: list[Sequence[Cell]] = [[*header, *self._columns], first, pattern]
        n_formulas, n_results = len(self._formulas), self._n_results
        looks = dict.fromkeys(range(n_results, n_formulas), Column(10, is_hidden=True))
        looks |= {p: Column(None, "0.0%", _RESULT_FILL) for p in range(1, n_results - 2)}
        looks[0] = Column(16, fill=_RESULT_FILL)
        looks[n_results - 2] = Column(8, "0", _RESULT_FILL)
        looks[n_results - 1] = Column(64, fill=_RESULT_FILL)
        looks[n_formulas - 1] = Column(64, fill=_RESULT_FILL)
        pasted_row = ":".join(f"{column}2" for column in self.pasted.split(":"))
        alerts = [
            (f"A2:{self._last}{MAX_ROWS}", f"AND(ISBLANK($A2),COUNTA({pasted_row})>0)"),
            (f"{self._last}1", f'LEFT(${self._last}$1,4)="Rows"'),
        ]
        return Sheet(
            "Predict", rows, looks, alerts=alerts, frozen_columns=1, cursor=(0, n_formulas)
        )

    def help(self) -> Sheet:
        lines = [
            "How to use this workbook",
            f"Paste a table, with its header, at cell {self._first_input}1 of Predict. Its columns "
            "are found by name, so they may come in any order, and among others.",
            "Or type rows below the header that is there. An empty cell is a missing value.",
            "Each row gets its prediction and its rule, which the sheet Rules lists. The remark "
            "says why a row has none, or what is unusual in it.",
            "Text must match exactly: Own is not own.",
            f"The first {self._n_rows:,} rows have formulas. For more, select columns A to "
            f"{self._last} of the last of them, and fill down.",
            "The tree itself is in hidden sheets and columns. Editing Rules changes no prediction: "
            "change the spec, and export it again.",
        ]
        return Sheet("Help", [[line] for line in lines])

    def _add(self, header: str, formula: str) -> str:
        """Add a column, and give the reference to its cell in a row."""
        self._headers.append(header)
        self._formulas.append(formula)
        return f"{column_letters(len(self._formulas) - 1)}{ROW}"

    def _add_working(
        self, n_features: int, steps: Steps, inputs: InputFormulas
    ) -> tuple[str, str, str]:
        """Gives the cells that say whether the row is in use, its worst state, and its result."""
        # An empty row within the table is a row of missing values.
        has_cells = f"IF(COUNTA(INDEX(Pasted,ROW(),0))>0,TRUE,COUNTA({_rows_from('ROW()')})>0)"
        is_used = self._add("in use", f"IF(ROW()>HeaderRow,{has_cells},FALSE)")

        def add_each(name: str, formulas: Sequence[str], idle: str) -> list[str]:
            numbered = enumerate(formulas, 1)
            return [self._add(f"{name} {n}", f"IF({is_used},{f},{idle})") for n, f in numbered]

        features = range(n_features)
        cells = add_each("cell", [inputs.cell(p) for p in features], '""')
        values = add_each("value", [inputs.value(p, cells[p]) for p in features], '""')
        states = add_each("state", [inputs.state(p, cells[p], values[p]) for p in features], "0")
        state = self._add("state", f"MAX({states[0]}:{states[-1]})" if states else "0")
        is_readable = f"AND({is_used},{state}<{inputs.first_problem})"
        step = self._add("step 0", f"IF({is_readable},{steps.start},0)")
        for level in range(1, steps.depth + 1):
            x = f"INDEX({values[0]}:{values[-1]},1,INDEX(Tested,{step}))"
            is_above = f"{x}-INDEX(Nears,{step})>INDEX(Rests,{step})"
            branch = f"CHOOSE(INDEX(Kinds,{step}),{x},2+({is_above}),2+({x}>=0))"
            onward = f"INDEX(Branches,{step},IF(ISNUMBER({x}),{branch},1))"
            step = self._add(f"step {level}", f"IF({step}>0,{onward},{step})")
        return is_used, state, step


def _rows_from(line: str) -> str:
    return f"INDEX(Pasted,{line},0):INDEX(Pasted,ROWS(Pasted),0)"


def _steps_sheet(model: Model, steps: Steps) -> Sheet:
    positions = {feature.name: number for number, feature in enumerate(model.used_features, 1)}
    header = ["step", "feature", "value", "kind", "near", "rest", "if missing"]
    rows: list[Sequence[Cell]] = [[*header, "if low or unlisted", "if high, or by code"]]
    for number, (feature, kind, near, rest, branches) in enumerate(steps.steps, 1):
        rows.append([number, feature.name, positions[feature.name], kind, near, rest, *branches])
    return Sheet("Steps", rows, is_hidden=True)


def _results_sheet(model: Model, steps: Steps, book: RuleBook, with_proba: bool) -> Sheet:
    """For each node at which rows stop: their prediction, rule, remark and probabilities."""
    tree, classes = model.guarded.tree, model.classes or ()
    listed = list(map(itemgetter(*map(book.columns.index, ["rule", "if"])), book.cells()))
    rule_of = {leaf: listed[n] for n, rule in enumerate(book) for leaf in rule.leaves}
    in_spec = range(tree.n_nodes) if model.guarded is model else cast(Sequence[int], tree.ids)
    no_rule = (None, None)
    otherwise = listed[-1] if len(listed) > len(book) else no_rule
    header = ["result", PREDICTION, "rule", "if", "remark"]
    rows: list[Sequence[Cell]] = [header + (list(map(proba_column, classes)) if with_proba else [])]
    for number, index in enumerate(steps.result_nodes, 1):
        own = in_spec[index]
        if own == GUARD:
            feature = tree.condition(index).feature
            rows.append([-number, None, *no_rule, f"No prediction unless {admitted(feature)}"])
        elif not tree.is_leaf(index):
            name = name_text(tree.split(index).feature.name)
            rows.append([-number, None, *otherwise, f"No branch takes this value of {name}"])
        else:
            leaf = tree.leaf(index)
            predicted = getattr(leaf, "predict", None)
            remark = "This rule gives no prediction" if predicted is None else None
            row = [-number, predicted, *rule_of.get(own, no_rule), remark]
            if with_proba and isinstance(leaf, ClassLeaf):
                row += leaf.probabilities(classes)
            rows.append(row)
    return Sheet("Results", rows, is_hidden=True)
