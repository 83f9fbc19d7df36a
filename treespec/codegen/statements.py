"""Trees as if/else statements, in functions small enough for the language."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from treespec.codegen.program import Block, Outcome, Program, Result, Test
from treespec.errors import ModelError, brief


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
        end = cache(self._end)
        for number, tree in enumerate(self.program.model.trees, 1):
            self.number, self.tree, self.n_parts = number, tree, 0
            self._finish(self.program.fold(tree, end, self._fork), part=0)
        return self.functions

    def _end(self, outcome: Outcome) -> Block:
        syntax, numbers = self.syntax, outcome.numbers
        if outcome.result == "class":
            text = syntax.decision(outcome).strip("\n")
        elif outcome.result == "number" and syntax.result:
            text = syntax.result % (numbers[0] if numbers else syntax.nan)
        elif len(numbers) == 1 or (numbers and not any(numbers)):
            text = self._addition(outcome.first, numbers[0])
        elif numbers:
            changes = enumerate(numbers, outcome.first)
            text = "\n".join([self._addition(slot, amount) for slot, amount in changes if amount])
        else:
            text = syntax.assignment % (syntax.slots[0], "=", syntax.nan)
        if outcome.note or outcome.node is not None:
            text = syntax.remark(outcome).strip("\n") + "\n" + text
        return Block(text, len(numbers) + 1)

    def _addition(self, slot: int, amount: float) -> str:
        operator = "-=" if amount < 0 else "+="
        return self.syntax.assignment % (self.syntax.slots[slot], operator, abs(amount))

    def _fork(self, test: Test, passed: Block, failed: Block) -> Block:
        syntax = self.syntax
        found, operator, threshold, values, _, hint = test
        if len(values) > syntax.most_values:
            raise ModelError(
                f"a branch lists {len(values)} values of {brief(found.feature.name)}, and this "
                f"language has room for {syntax.most_values}. Group the rarer values."
            )
        if operator:
            number = threshold if math.isfinite(threshold) else syntax.number(threshold)
            text = syntax.comparison % (found.name, operator, number)
        else:
            text = syntax.among(test)
        own = 1 + len(values)
        size, depth = own + passed.size + failed.size, max(passed.depth, failed.depth) + 1
        if size > syntax.size or depth > syntax.depth:
            passed, failed = self._fitted(passed, failed, syntax.size - own)
            size, depth = own + passed.size + failed.size, max(passed.depth, failed.depth) + 1
        comment = hint and syntax.comment % f"{found.name} {hint}"
        return Block(text, size, depth, comment, passed, failed)

    def _fitted(self, passed: Block, failed: Block, room: float) -> list[Block]:
        """Move one side or both, the larger first, to functions of their own."""
        sides = [passed, failed]
        for side in (0, 1) if passed.size > failed.size else (1, 0):
            block = sides[side]
            is_crowded = sides[0].size + sides[1].size > room
            if block.passed is not None and (is_crowded or block.depth == self.syntax.depth):
                self.n_parts += 1
                sides[side] = Block(self.syntax.call(self._finish(block, self.n_parts)), 1)
        return sides

    def _finish(self, block: Block, part: int) -> Function:
        function = Function(
            self.number,
            part,
            self.program.result_of(self.tree),
            self.program.model.outputs.first_output(self.tree.output),
            group=int(self.total_size / self.syntax.group_size) + 1,
            has_tests=block.passed is not None,
            body=self._text(block),
        )
        self.total_size += block.size + 1
        self.functions.append(function)
        return function

    def _text(self, root: Block) -> str:
        syntax, lines = self.syntax, []
        # Each block, or None to close a chain; its margin; and whether it follows a failed test.
        pending: list[tuple[Block | None, str, bool]] = [(root, "", False)]
        while pending:
            block, margin, is_else = pending.pop()
            if block is None:
                lines.append(margin + syntax.closing)
                continue
            text, _, _, comment, passed, failed = block
            if passed is not None:
                text = (syntax.next if is_else else syntax.opening) % text + comment
                if syntax.closing and not is_else:
                    pending.append((None, margin, False))
                pending += (failed, margin, True), (passed, margin + syntax.indent, False)
            elif is_else:
                lines.append(margin + syntax.last)
                margin += syntax.indent
            lines.append(margin + text.replace("\n", "\n" + margin))
        return "\n".join(lines)
