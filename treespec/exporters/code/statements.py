"""Trees as if/else statements, in functions small enough for the language."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from treespec.errors import ModelError, brief
from treespec.exporters.code.program import Outcome, Program, Result, Test

_NO_LIMIT = 2**62


class Syntax(NamedTuple):
    """How a language branches. ``%s`` stands for the test, or the comment's text."""

    test: Callable[[Test], str]
    outcome: Callable[[Outcome], str]
    call: Callable[["Function"], str]
    opening: str = "if (%s) {"
    next: str = "} else if (%s) {"
    last: str = "} else {"
    closing: str = "}"
    comment: str = " // %s"
    indent: str = "    "


@dataclass
class Function:
    """Tree number ``tree`` (from 1), or a ``part`` of it that did not fit; part 0 is the root.

    Its ``result`` is for the scores from ``first`` on. Functions of one ``group`` fit in one class.
    """

    tree: int
    part: int
    result: Result
    first: int
    group: int
    has_tests: bool
    body: str = ""


class _Block(NamedTuple):
    """Plain statements in ``text``; or else a test in ``text``, with what follows each answer."""

    text: str
    size: int
    depth: int = 0
    comment: str = ""
    passed: "_Block | None" = None
    failed: "_Block | None" = None


def functions(
    program: Program,
    *,
    depth: int = 60,
    size: int = _NO_LIMIT,
    group_size: int = _NO_LIMIT,
    most_values: int = _NO_LIMIT,
    **syntax: object,
) -> list[Function]:
    """Every tree's functions, each after those that it calls.

    No function nests deeper than ``depth``, with each ``else if`` counted as a level, as parsers
    count it. ``size`` and ``group_size`` count tests, listed values and the leaves' numbers.
    """
    writer = _Writer(Syntax(**syntax), depth, size, group_size, most_values)  # type: ignore[arg-type]
    for number, tree in enumerate(program.model.trees, 1):
        writer.start(
            number, program.result_of(tree), program.model.outputs.first_output(tree.output)
        )
        writer.finish(program.fold(tree, writer.end, writer.fork), part=0)
    return writer.functions


class _Writer:
    def __init__(
        self, syntax: Syntax, depth: int, size: int, group_size: int, most_values: int
    ) -> None:
        self.syntax, self.depth, self.size = syntax, depth, size
        self.group_size, self.most_values = group_size, most_values
        self.functions: list[Function] = []
        self.total_size = 0
        self.end = cache(self._end)

    def start(self, tree: int, result: Result, first: int) -> None:
        self.tree, self.result, self.first, self.parts = tree, result, first, 0

    def _end(self, outcome: Outcome) -> _Block:
        return _Block(self.syntax.outcome(outcome).strip("\n"), len(outcome.numbers) + 1)

    def fork(self, test: Test, passed: _Block, failed: _Block) -> _Block:
        if len(test.values) > self.most_values:
            raise ModelError(
                f"a branch lists {len(test.values)} values of {brief(test.input.feature.name)}, "
                f"and this language has room for {self.most_values}. Group the rarer values."
            )
        own = 1 + len(test.values)
        if own + passed.size + failed.size > self.size and passed.size > failed.size:
            passed = self._called(passed)
        if own + passed.size + failed.size > self.size or failed.depth == self.depth:
            failed = self._called(failed)
        if own + passed.size + failed.size > self.size or passed.depth == self.depth:
            passed = self._called(passed)
        comment = test.hint and self.syntax.comment % f"{test.input.name} {test.hint}"
        size, depth = own + passed.size + failed.size, max(passed.depth, failed.depth) + 1
        return _Block(self.syntax.test(test), size, depth, comment, passed, failed)

    def _called(self, block: _Block) -> _Block:
        """Move a block that branches to a function of its own, and give the call."""
        if block.passed is None:
            return block
        self.parts += 1
        return _Block(self.syntax.call(self.finish(block, self.parts)), 1)

    def finish(self, block: _Block, part: int) -> Function:
        group, has_tests = self.total_size // self.group_size + 1, block.passed is not None
        self.total_size += block.size + 1
        function = Function(
            self.tree, part, self.result, self.first, group, has_tests, self._text(block)
        )
        self.functions.append(function)
        return function

    def _text(self, root: _Block) -> str:
        syntax, lines = self.syntax, []
        pending: list[tuple[_Block | str, str]] = [(root, "")]
        while pending:
            block, margin = pending.pop()
            if isinstance(block, str):
                lines.append(margin + block)
            elif block.passed is None:
                lines.append(margin + block.text.replace("\n", "\n" + margin))
            else:
                steps: list[tuple[_Block | str, str]] = []
                form, inner = syntax.opening, margin + syntax.indent
                while block.passed is not None and block.failed is not None:
                    steps += [(form % block.text + block.comment, margin), (block.passed, inner)]
                    form, block = syntax.next, block.failed
                if syntax.closing:
                    pending.append((syntax.closing, margin))
                pending += [(block, inner), (syntax.last, margin), *reversed(steps)]
        return "\n".join(lines)
