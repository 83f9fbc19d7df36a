"""A decision table's cells -> its model, and what its author should know about it."""

from collections import defaultdict

from treespec.errors import DataError, ModelError
from treespec.importers.first_match.compiling import Compiler
from treespec.importers.first_match.rule_space import Box, ListedRule, RuleSpace
from treespec.importers.sources.decision_table.columns import Cell, FeatureColumn
from treespec.importers.sources.decision_table.layout import Column, Layout
from treespec.importers.sources.decision_table.numbers import Numbers
from treespec.importers.sources.decision_table.outcomes import Outcome, Target
from treespec.importers.sources.decision_table.remarks import remarks
from treespec.importers.sources.decision_table.syntax import (
    ANYTHING,
    Test,
    Word,
    cell_text,
    parse_test,
    whole_word,
)
from treespec.model import Condition, Leaf, Model, NoPrediction
from treespec.model.floats import number_text
from treespec.tables.grid import Grid


def model_of(grid: Grid, target_name: str | None, task: str | None) -> Model:
    layout = Layout(grid, target_name)
    cells = {column.name: _cells(layout, column) for column in layout.features}
    labels = [_word(row.cells[layout.target.position]) for row in layout.rows]
    words = (word for own in cells.values() for _, test in own for word in test.words)
    numbers = Numbers(grid, [*words, *labels])

    features = []
    tests: dict[int, dict[str, list[Condition]]] = defaultdict(dict)
    for column in layout.features:
        typed = FeatureColumn(layout, column, cells[column.name], numbers)
        features.append(typed.feature)
        known: dict[int, list[Condition]] = {}  # Cells with one text share their test.
        for row, test in cells[column.name]:
            if id(test) not in known:
                with layout.at(row, column.position):
                    known[id(test)] = typed.conditions(test)
            tests[row.number][column.name] = known[id(test)]
    target = Target(layout, labels, numbers, task)
    rules = [
        ListedRule(tests[row.number], target.outcome(row, label))
        for row, label in zip(layout.rows, labels, strict=True)
    ]
    space = RuleSpace(features, rules, otherwise=None)
    rule_of = {row.number: rule for rule, row in enumerate(layout.rows)}
    uncovered: list[Box] = []

    def leaf_for(outcome: Outcome | None, box: Box) -> Leaf:
        if outcome is None:
            uncovered.append(box)
            return NoPrediction()
        if outcome.counted and outcome.number and box == space.box_of(rule_of[outcome.number]):
            return outcome.counted
        return outcome.leaf

    try:
        compiler = Compiler(space)
        tree = compiler.tree(leaf_for)
    except ModelError as error:
        raise DataError(f"{grid.source}: {error}") from None
    name = layout.target.name if target.keys.get("named", True) else None
    training, note = target.keys.get("training"), target.keys.get("note")
    model = Model(tree, features, target.classes, name, training=training, note=note)
    for remark in remarks(layout, model, space, compiler.winners, uncovered):
        grid.options.tell(remark)
    return model


def _cells(layout: Layout, column: Column) -> list[Cell]:
    """Those that test something."""
    cells = []
    known: dict[str, Test] = {}
    listed = column.declared.get("values")
    for row in layout.rows:
        cell = row.cells[column.position]
        if (text := cell_text(cell)) in ANYTHING:
            continue
        if text not in known:
            is_listed = isinstance(listed, list) and text in listed and text != "missing"
            if isinstance(cell, float) or is_listed:
                known[text] = Test([Word(text, is_quoted=True) if is_listed else _word(cell)])
            else:
                with layout.at(row, column.position):
                    known[text] = parse_test(text, column.name, layout.grid.options.decimal)
        cells.append(Cell(row, known[text]))
    return cells


def _word(cell: object) -> Word:
    if isinstance(cell, float):  # With an exponent, its point cannot be one between thousands.
        text = number_text(float(cell))
        return Word(f"{text}e0" if len(text.partition(".")[2]) == 3 and "e" not in text else text)
    return whole_word(cell)
