"""Trees as conditional expressions, such as SQL's CASE, within a limit of nesting."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TypeAlias

from treespec.codegen.program import CACHE_SIZE, Outcome, Program, Test
from treespec.model import Tree

# A leaf's value, or a test with the expressions for the rows that pass and fail it:
# (text, leaves, nesting, comment, passed, failed). A plain tuple, as there is one for each node.
_Case: TypeAlias = tuple[str, int, int, str, "_Case | None", "_Case | None"]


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
        return self.each(tree, lambda outcome: [value(outcome)])[0]

    def each(self, tree: Tree, values: Callable[[Outcome], Sequence[str]]) -> list[str]:
        """An expression for each of the ``values`` that every outcome has, in one pass."""

        @lru_cache(CACHE_SIZE)
        def leaf(outcome: Outcome) -> list[_Case]:
            return [(value, 1, 0, "", None, None) for value in values(outcome)]

        roots = self.program.fold(tree, leaf, self._split)
        return [self._text(root) for root in roots]

    @cached_property
    def _written(self) -> Callable[[Test], tuple[str, str]]:
        """A test's text and comment."""
        return lru_cache(CACHE_SIZE)(lambda test: (self.test(test), self.comment(test)))

    def _split(self, test: Test, all_passed: list[_Case], all_failed: list[_Case]) -> list[_Case]:
        text, comment = self._written(test)
        cases = []
        for passed, failed in zip(all_passed, all_failed, strict=True):
            _, passed_size, passed_depth, _, below, _ = passed
            if below is None and passed == failed:
                cases.append(passed)
                continue
            _, failed_size, failed_depth, _, _, _ = failed
            depth = failed_depth if failed_depth > passed_depth else passed_depth + 1
            cases.append((text, passed_size + failed_size, depth, comment, passed, failed))
        return cases

    def _text(self, root: _Case) -> str:
        text, _, _, _, passed, _ = root
        if passed is None:
            return text
        lines, nesting = [self.opening], self.nesting
        # A line as it stands; or a case, the tests that lead to it within its list, the comment
        # of the last of them, and the list's level.
        pending: list[str | tuple[_Case, str, str, int]] = [self.closing, (root, "", "", 1)]
        while pending:
            if isinstance(step := pending.pop(), str):
                lines.append(step)
                continue
            case, leading, comment, level = step
            margin = self.indent * level
            while True:
                text, _, _, own_comment, passed, failed = case
                if passed is None or failed is None:
                    lead = self.when % leading if leading else self.last
                    lines.append(f"{margin}{lead}{text}{comment}")
                    break
                if leading and level < nesting:
                    lines.append(f"{margin}{self.when % leading}{self.opening}{comment}")
                    pending.append(margin + self.closing)
                    leading, level, margin = "", level + 1, margin + self.indent
                _, passed_size, passed_depth, _, _, _ = passed
                _, failed_size, _, _, _, _ = failed
                if level + passed_depth > nesting and passed_size > failed_size:
                    passed, failed, text = failed, passed, self.negation % text
                pending.append((failed, leading, "", level))
                case, comment = passed, own_comment
                leading = leading + self.conjunction + text if leading else text
        return "\n".join(lines)
