"""Trees as if/else statements, in functions small enough for the language."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, NamedTuple, TypeAlias

from treespec.codegen.output_stage import filled
from treespec.codegen.program import CACHE_SIZE, Outcome, Program, Result, Test
from treespec.errors import ModelError, brief

# Code before it is laid out: a leaf's statements, or a test with the code for the rows that pass
# and fail it: (text, size, depth, comment, passed, failed). A plain tuple, as there is one for
# each node.
_Block: TypeAlias = tuple[str, int, int, str, "_Block | None", "_Block | None"]


class Function(NamedTuple):
    """Tree number ``tree`` (from 1), or a ``part`` of it that did not fit; part 0 is the root.

    Its ``result`` is for the scores from ``first`` on. Functions of one ``group`` fit in one class.
    """

    tree: int
    part: int
    result: Result
    first: int
    group: int
    has_tests: bool
    body: str


@dataclass(frozen=True, kw_only=True)
class Syntax:
    """What a template declares of its language; docs/templates.md says what each part is.

    What most nodes need is a ``%`` form, as calling a macro takes many times as long.
    """

    number: Callable[[float], str]
    among: Callable[[Test], str]
    decision: Callable[[Outcome], str]
    remark: Callable[[Outcome], str]
    call: Callable[[Function], str]
    comparison: str
    nan: str
    slots: Sequence[str]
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


def functions(program: Program, **syntax: Any) -> list[Function]:
    """Every tree's functions, each after those that it calls."""
    return _Writer(program, Syntax(**syntax)).write()


class _Writer:
    def __init__(self, program: Program, syntax: Syntax) -> None:
        self.program, self.syntax = program, syntax
        self.functions: list[Function] = []
        self.total_size = 0

    def write(self) -> list[Function]:
        plain_leaf, bonuses = lru_cache(CACHE_SIZE)(self._leaf), self.program.output_stage.bonuses
        for number, tree in enumerate(self.program.model.trees, 1):
            self.number, self.tree, self.n_parts = number, tree, 0
            leaf = plain_leaf
            if number <= len(bonuses):
                leaf = lru_cache(CACHE_SIZE)(partial(self._leaf, bonus=bonuses[number - 1]))
            self._finish(self.program.fold(tree, leaf, self._split), part=0)
        return self.functions

    def _leaf(self, outcome: Outcome, bonus: float = 0.0) -> _Block:
        syntax = self.syntax
        result, first, numbers, _, note, node = outcome
        if result == "class":
            text = syntax.decision(outcome).strip("\n")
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
        if note or node is not None:
            text = syntax.remark(outcome).strip("\n") + "\n" + text
        return text, len(numbers) + 1, 0, "", None, None

    def _addition(self, slot: int, amount: float) -> str:
        operator = "-=" if amount < 0 else "+="
        return self.syntax.assignment % (self.syntax.slots[slot], operator, abs(amount))

    def _split(self, test: Test, passed: _Block, failed: _Block) -> _Block:
        syntax = self.syntax
        (feature, name), operator, threshold, values, _, hint = test
        if operator:
            number = threshold if math.isfinite(threshold) else syntax.number(threshold)
            text, own_size = syntax.comparison % (name, operator, number), 1
        elif len(values) > syntax.most_values:
            raise ModelError(
                f"a branch lists {len(values)} values of {brief(feature.name)}, and this "
                f"language has room for {syntax.most_values}. Group the rarer values."
            )
        else:
            text, own_size = syntax.among(test), 1 + len(values)
        size, depth = _measure(own_size, passed, failed)
        if size > syntax.size or depth > syntax.depth:
            passed, failed = self._fitted(passed, failed, syntax.size - own_size)
            size, depth = _measure(own_size, passed, failed)
        return text, size, depth, hint and syntax.comment % f"{name} {hint}", passed, failed

    def _fitted(self, passed: _Block, failed: _Block, room: float) -> list[_Block]:
        """Move one side or both, the larger first, to functions of their own."""
        sides = [passed, failed]
        sizes = [size for _, size, *_ in sides]
        for side in (0, 1) if sizes[0] > sizes[1] else (1, 0):
            _, _, depth, _, below, _ = sides[side]
            if below is not None and (sum(sizes) > room or depth == self.syntax.depth):
                self.n_parts += 1
                call = self.syntax.call(self._finish(sides[side], self.n_parts))
                sides[side], sizes[side] = (call, 1, 0, "", None, None), 1
        return sides

    def _finish(self, block: _Block, part: int) -> Function:
        _, size, _, _, passed, _ = block
        function = Function(
            self.number,
            part,
            self.program.result_of(self.tree),
            self.program.model.outputs.first_output(self.tree.output),
            group=int(self.total_size / self.syntax.group_size) + 1,
            has_tests=passed is not None,
            body=self._text(block),
        )
        self.total_size += size + 1
        self.functions.append(function)
        return function

    def _text(self, root: _Block) -> str:
        syntax, lines = self.syntax, []
        opening, closing, indent = syntax.opening, syntax.closing, syntax.indent
        # A line as it stands; or a block, its margin, and whether it follows a failed test.
        pending: list[str | tuple[_Block, str, bool]] = [(root, "", False)]
        while pending:
            if isinstance(step := pending.pop(), str):
                lines.append(step)
                continue
            (text, _, _, comment, passed, failed), margin, is_else = step
            while passed is not None and failed is not None:
                if "\n" in text:
                    text = text.replace("\n", "\n" + margin)
                if is_else:
                    lines.append(f"{margin}{syntax.next % text}{comment}")
                else:
                    lines.append(f"{margin}{opening % text}{comment}")
                    if closing:
                        pending.append(margin + closing)
                pending.append((failed, margin, True))
                margin, is_else = margin + indent, False
                text, _, _, comment, passed, failed = passed
            if is_else:
                lines.append(margin + syntax.last)
                margin += indent
            lines.append(margin + (text.replace("\n", "\n" + margin) if "\n" in text else text))
        return "\n".join(lines)


def _measure(own_size: int, passed: _Block, failed: _Block) -> tuple[int, int]:
    """The size and depth of a test with its two sides."""
    _, passed_size, passed_depth, _, _, _ = passed
    _, failed_size, failed_depth, _, _, _ = failed
    deeper = passed_depth if passed_depth > failed_depth else failed_depth
    return own_size + passed_size + failed_size, deeper + 1
