"""Trees as if/else statements, in functions small enough for the language."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from typing import Any, NamedTuple

from treespec.codegen.literals import Escaper
from treespec.codegen.nodes import LeafOutcome, Result, Test, Tests
from treespec.codegen.output_stage import filled
from treespec.codegen.program import CACHE_SIZE, Program
from treespec.errors import ModelError, brief
from treespec.model import Tree

_PRINTABLE = Escaper({})


class Function(NamedTuple):
    """Tree number ``tree`` (from 1), or a ``part`` of it that did not fit; part 0 is the root.

    Its ``result`` is for the scores from ``first`` on. Functions of one ``group`` fit in one class.
    ``call`` is its ``name`` with the arguments.
    """

    tree: int
    part: int
    result: Result
    first: int
    group: int
    has_tests: bool
    body: str
    name: str
    call: str

    def indented(self, margin: str) -> str:
        """The body with ``margin`` before all lines but the first; quicker than jinja's filter."""
        return self.body.replace("\n", "\n" + margin)


class Functions(list[Function]):
    """The functions of a model, each after those that it calls."""

    def __init__(self, program: Program, syntax: "StatementSyntax") -> None:
        self._divisors, self._syntax = program.output_stage.divisors, syntax

    @property
    def total(self) -> str:
        """The statements that add each tree to its score, and divide the scores of a mean."""
        syntax, lines = self._syntax, []
        slots = syntax.slots or ["score"]
        for root in (function for function in self if not function.part):
            if root.result == "number":
                lines.append(syntax.assignment % (slots[root.first], "+=", root.call))
            else:
                lines.append(syntax.statement % syntax.called(root.name, root.result, is_root=True))
        lines += [syntax.division % (slots[slot], count) for slot, count in self._divisors.items()]
        return "\n".join(lines)


@dataclass(frozen=True, kw_only=True)
class StatementSyntax:
    """What a template declares of its language; docs/templates.md says what each part is.

    What most nodes need is a ``%`` form, as calling a macro takes many times as long.
    """

    number: Callable[[float], str]
    among: Callable[[Test], str]
    comparison: str
    decision: Callable[[LeafOutcome], str] | None = None
    leaf: Callable[[LeafOutcome], str] | None = None
    remark: Callable[[LeafOutcome], str] | None = None
    escape: Callable[[str], str] = _PRINTABLE
    call: Callable[[Function], str] | None = None
    names: Sequence[str] = ("decide", "tree%d", "Part%d")
    arguments: str = "row"
    scores: Sequence[str] | None = ("scores", "scores")
    writes_all_thresholds: bool = False
    nan: str = "NaN"
    slots: Sequence[str] = ()
    statement: str = "%s;"
    division: str = "%s /= %d;"
    result: str | None = "return %s;"
    assignment: str = "%s %s %s;"
    first_vote: str = "$slot += $slot > 0 ? 1.0 : $worth;"
    opening: str = "if (%s) {"
    next: str = "} else if (%s) {"
    last: str = "} else {"
    closing: str = "}"
    comment: str = " // %s"
    indent: str = "    "
    depth: int = 60
    size: float = math.inf
    group_size: float = math.inf
    most_values: float = math.inf

    def called(self, name: str, result: Result, is_root: bool) -> str:
        if result == "scores" and self.scores:
            return f"{name}({self.arguments}, {self.scores[0 if is_root else 1]})"
        return f"{name}({self.arguments})"


def functions(program: Program, **syntax: Any) -> Functions:
    writer = _Writer(program, StatementSyntax(**syntax))
    for number, tree in enumerate(program.model.trees, 1):
        writer.add_tree(number, tree)
    return writer.functions


class _Writer:
    """While a tree is written, the lists hold an entry for each node of its ``LoweredTree``: a
    leaf's statements or a test, and the size and depth of the code from there down. A node of
    depth 0 is a leaf, or has become the call of another function."""

    def __init__(self, program: Program, syntax: StatementSyntax) -> None:
        self.program, self.syntax = program, syntax
        self.functions = Functions(program, syntax)
        self.total_size = 0
        self._leaf_text = lru_cache(CACHE_SIZE)(self._new_leaf_text)

    def add_tree(self, number: int, tree: Tree) -> None:
        self.number, self.tree, self.n_parts = number, tree, 0
        outcomes, tests, passed, failed = self.program.lowered_tree(tree)
        bonuses, padding = self.program.output_stage.bonuses, [0] * len(outcomes)
        bonus = bonuses[number - 1] if number <= len(bonuses) else 0.0
        self.texts = [self._leaf_text(outcome, bonus) for outcome in outcomes]
        self.texts += self._test_texts(tests)
        self.comments = [""] * len(outcomes) + self._comments(tests)
        self.passed, self.failed = padding + passed, padding + failed
        self.sizes = sizes = [len(outcome.numbers) + 1 for outcome in outcomes]
        self.depths = depths = padding

        most_size, most_depth = self.syntax.size, self.syntax.depth
        for yes, no, values in zip(passed, failed, tests.values, strict=True):
            own_size = 1 + len(values)
            size = own_size + sizes[yes] + sizes[no]
            depth = depths[yes] if depths[yes] > depths[no] else depths[no]
            if size > most_size or depth >= most_depth:
                self._make_room(yes, no, room=most_size - own_size)
                size, depth = own_size + sizes[yes] + sizes[no], max(depths[yes], depths[no])
            sizes.append(size)
            depths.append(depth + 1)
        self._add_function(len(sizes) - 1, part=0)

    def _new_leaf_text(self, outcome: LeafOutcome, bonus: float) -> str:
        syntax = self.syntax
        result, first, numbers, _, note, node = outcome
        if own := syntax.leaf or (syntax.decision if result == "class" else None):
            text = own(outcome).strip("\n")
        elif result == "number" and syntax.result:
            text = syntax.result % (numbers[0] if numbers else syntax.nan)
        elif bonus and numbers:
            text = filled(syntax.first_vote, slot=syntax.slots[numbers.index(1)], worth=1 + bonus)
        elif len(numbers) == 1 or (numbers and not any(numbers)):
            text = self._addition(first, numbers[0])
        elif numbers:
            changes = enumerate(numbers, first)
            text = "\n".join([self._addition(slot, amount) for slot, amount in changes if amount])
        else:
            text = syntax.assignment % (syntax.slots[0], "=", syntax.nan)
        if syntax.remark and (note or node is not None):
            text = syntax.remark(outcome).strip("\n") + "\n" + text
        elif note:
            text = (syntax.comment % syntax.escape(note)).strip() + "\n" + text
        return text

    def _addition(self, slot: int, amount: float) -> str:
        operator = "-=" if amount < 0 else "+="
        return self.syntax.assignment % (self.syntax.slots[slot], operator, abs(amount))

    def _test_texts(self, tests: Tests) -> list[str]:
        form, is_finite = self.syntax.comparison, math.isfinite
        is_plain = not self.syntax.writes_all_thresholds
        columns = zip(count(), tests.inputs, tests.operators, tests.thresholds)
        return [
            form % (found.name, operator, threshold)
            if operator and is_plain and is_finite(threshold)
            else self._rare_test_text(tests.at(position))
            for position, found, operator, threshold in columns
        ]

    def _rare_test_text(self, test: Test) -> str:
        """A test of values, or against a number that the template writes."""
        syntax, (feature, name) = self.syntax, test.input
        if test.operator:
            return syntax.comparison % (name, test.operator, syntax.number(test.threshold))
        if len(test.values) > syntax.most_values:
            raise ModelError(
                f"a branch lists {len(test.values)} values of {brief(feature.name)}, and this "
                f"language has room for {syntax.most_values}. Group the rarer values."
            )
        return syntax.among(test)

    def _comments(self, tests: Tests) -> list[str]:
        form, hinted = self.syntax.comment, zip(tests.inputs, tests.hints, strict=True)
        comments = [hint and form % f"{found.name} {hint}" for found, hint in hinted]
        if self.syntax.writes_all_thresholds:
            for position, (found, operator, threshold, _, _, hint) in enumerate(tests.each()):
                usual = repr(threshold).removesuffix(".0")
                if operator and not hint and usual not in self.syntax.number(threshold).lower():
                    comments[position] = form % f"{found.name} {operator} {usual}"
        return comments

    def _make_room(self, yes: int, no: int, room: float) -> None:
        """Move one side of a test or both, the larger first, to functions of their own."""
        sizes, depths = self.sizes, self.depths
        for side in (yes, no) if sizes[yes] > sizes[no] else (no, yes):
            is_too_large = sizes[yes] + sizes[no] > room or depths[side] == self.syntax.depth
            if depths[side] and is_too_large:
                self.n_parts += 1
                self.texts[side] = self._handing_over(self._add_function(side, self.n_parts))
                sizes[side], depths[side] = 1, 0

    def _handing_over(self, function: Function) -> str:
        syntax = self.syntax
        if syntax.call:
            return syntax.call(function)
        form = syntax.result if function.result != "scores" else None
        return (form or syntax.statement) % function.call

    def _add_function(self, root: int, part: int) -> Function:
        syntax, result = self.syntax, self.program.result_of(self.tree)
        single, in_ensemble, suffix = syntax.names
        name = in_ensemble % self.number if self.program.model.combine else single
        name += suffix % part if part else ""
        function = Function(
            self.number,
            part,
            result,
            self.program.model.outputs.first_output(self.tree.output),
            group=int(self.total_size / self.syntax.group_size) + 1,
            has_tests=self.depths[root] > 0,
            body=self._body(root),
            name=name,
            call=syntax.called(name, result, is_root=False),
        )
        self.total_size += self.sizes[root] + 1
        self.functions.append(function)
        return function

    def _body(self, root: int) -> str:
        syntax, lines = self.syntax, []
        opening, closing, indent = syntax.opening, syntax.closing, syntax.indent
        texts, comments, depths = self.texts, self.comments, self.depths
        passed, failed = self.passed, self.failed
        # A line as it stands; or a node, its margin, and whether it follows a failed test.
        pending: list[str | tuple[int, str, bool]] = [(root, "", False)]
        while pending:
            if isinstance(step := pending.pop(), str):
                lines.append(step)
                continue
            node, margin, is_else = step
            while depths[node]:
                text = texts[node]
                if "\n" in text:
                    text = text.replace("\n", "\n" + margin)
                if is_else:
                    lines.append(f"{margin}{syntax.next % text}{comments[node]}")
                else:
                    lines.append(f"{margin}{opening % text}{comments[node]}")
                    if closing:
                        pending.append(margin + closing)
                pending.append((failed[node], margin, True))
                node, margin, is_else = passed[node], margin + indent, False
            if is_else:
                lines.append(margin + syntax.last)
                margin += indent
            text = texts[node]
            lines.append(margin + (text.replace("\n", "\n" + margin) if "\n" in text else text))
        return "\n".join(lines)
