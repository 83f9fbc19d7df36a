"""Trees as conditional expressions, such as SQL's CASE, within a limit of nesting."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

from treespec.codegen.program import Block, Outcome, Program, Test
from treespec.model import Tree


@dataclass(frozen=True)
class Expressions:
    """Writes a tree as a list of tests of which the first to pass gives the value.

    What follows a failed test continues the list, so only passed tests nest. A tree that would
    nest beyond ``nesting`` has its smaller side put first, by ``negation``; should that not do,
    its innermost tests are joined to those round them, by ``conjunction``.
    """

    program: Program
    test: Callable[[Test], str]
    comment: Callable[[Test], str]
    nesting: int
    opening: str = "CASE"
    when: str = "WHEN %s THEN "
    last: str = "ELSE "
    closing: str = "END"
    negation: str = "(%s) IS NOT TRUE"
    conjunction: str = " AND "
    indent: str = "  "

    def __call__(self, tree: Tree, value: Callable[[Outcome], str]) -> str:
        end = cache(lambda outcome: Block(value(outcome), 1))
        root = self.program.fold(tree, end, self._fork)
        return root.text if root.passed is None else "\n".join(self._lines(root))

    @cached_property
    def _written(self) -> Callable[[Test], tuple[str, str]]:
        """A test's text and comment. Macros are slow, and a tree is written once for each class."""
        return cache(lambda test: (self.test(test), self.comment(test)))

    def _fork(self, test: Test, passed: Block, failed: Block) -> Block:
        if passed.passed is None and passed == failed:
            return passed
        depth = max(passed.depth + 1, failed.depth)
        size = passed.size + failed.size
        text, comment = self._written(test)
        return Block(text, size, depth, comment, passed, failed)

    def _lines(self, root: Block) -> list[str]:
        lines = [self.opening]
        # A line as it stands; or what rows get that pass the guards, and its list's level.
        pending: list[str | tuple[Block, tuple[str, ...], str, int]]
        pending = [self.closing, (root, (), "", 1)]
        while pending:
            if isinstance(step := pending.pop(), str):
                lines.append(step)
                continue
            choice, guards, comment, level = step
            margin = self.indent * level
            lead = margin + (self.when % self.conjunction.join(guards) if guards else self.last)
            passed, failed, test = choice.passed, choice.failed, choice.text
            if passed is None or failed is None:
                lines.append(lead + choice.text + comment)
            elif guards and level < self.nesting:
                lines.append(lead + self.opening + comment)
                pending += [margin + self.closing, (choice, (), "", level + 1)]
            else:
                if level + passed.depth > self.nesting and passed.size > failed.size:
                    passed, failed, test = failed, passed, self.negation % test
                pending.append((failed, guards, "", level))
                pending.append((passed, (*guards, test), choice.comment, level))
        return lines
