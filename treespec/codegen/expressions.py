"""Trees as conditional expressions, such as SQL's CASE, within a limit of nesting."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import NamedTuple, TypeAlias

from treespec.codegen.nodes import LeafOutcome, Test
from treespec.codegen.program import CACHE_SIZE, Program
from treespec.model import Tree

# Boosting's small trees repeat each other's tests. Trees with more tests than this seldom do.
_LARGE_TREE = 1000


class _Cases(NamedTuple):
    """For each node of a ``LoweredTree``: its value or test, the test's comment and two sides, and
    the leaves and the nesting from there down. A node with a nesting of 0 is a value. The first
    nodes are the ``outcomes``."""

    texts: list[str]
    comments: list[str]
    passed: list[int]
    failed: list[int]
    sizes: list[int]
    depths: list[int]
    outcomes: list[LeafOutcome]

    def outcomes_below(self, root: int) -> list[LeafOutcome]:
        found, pending = [], [root]
        while pending:
            if (node := pending.pop()) < len(self.outcomes):
                found.append(self.outcomes[node])
            else:
                pending += (self.failed[node], self.passed[node])
        return found


# Gives a value's comment, from the outcomes that share it and the comment of its test.
LeafComment: TypeAlias = Callable[[Sequence[LeafOutcome], str], str]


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

    def __call__(
        self,
        tree: Tree,
        value: Callable[[LeafOutcome], str],
        leaf_comment: LeafComment | None = None,
    ) -> str:
        return self.each(tree, lambda outcome: [value(outcome)], leaf_comment)[0]

    def each(
        self,
        tree: Tree,
        values: Callable[[LeafOutcome], Sequence[str]],
        leaf_comment: LeafComment | None = None,
    ) -> list[str]:
        """An expression for each of the ``values`` that every outcome has, in one pass."""
        outcomes, tests, passed, failed = self.program.lowered_tree(tree)
        test, comment = (self.test, self.comment) if len(passed) > _LARGE_TREE else self._remembered
        texts, padding = [*map(test, tests.each())], [0] * len(outcomes)
        comments = [""] * len(outcomes) + [*map(comment, tests.each())]
        expressions = []
        for leaves in zip(*map(cache(values), outcomes), strict=True):
            sizes, depths = [1] * len(leaves), [0] * len(leaves)
            sides = padding + passed, padding + failed
            cases = _Cases([*leaves, *texts], comments, *sides, sizes, depths, outcomes)
            _measure(cases)
            expressions.append(self._text(cases, leaf_comment))
        return expressions

    @cached_property
    def _remembered(self) -> tuple[Callable[[Test], str], Callable[[Test], str]]:
        return lru_cache(CACHE_SIZE)(self.test), lru_cache(CACHE_SIZE)(self.comment)

    def _text(self, cases: _Cases, leaf_comment: LeafComment | None) -> str:
        texts, comments, all_passed, all_failed, sizes, depths, _ = cases
        if not depths[-1]:
            return texts[-1]
        lines, nesting, root = [self.opening], self.nesting, len(texts) - 1
        # A line as it stands; or a node, the tests that lead to it within its list, the comment
        # of the last of them, and the list's level.
        pending: list[str | tuple[int, str, str, int]] = [self.closing, (root, "", "", 1)]
        while pending:
            if isinstance(step := pending.pop(), str):
                lines.append(step)
                continue
            node, leading, comment, level = step
            margin = self.indent * level
            while depths[node]:
                if leading and level < nesting:
                    lines.append(f"{margin}{self.when % leading}{self.opening}{comment}")
                    pending.append(margin + self.closing)
                    leading, level, margin = "", level + 1, margin + self.indent
                text, passed, failed = texts[node], all_passed[node], all_failed[node]
                if level + depths[passed] > nesting and sizes[passed] > sizes[failed]:
                    passed, failed, text = failed, passed, self.negation % text
                pending.append((failed, leading, "", level))
                node, comment = passed, comments[node]
                leading = leading + self.conjunction + text if leading else text
            lead = self.when % leading if leading else self.last
            if leaf_comment:
                comment = leaf_comment(cases.outcomes_below(node), comment)
            lines.append(f"{margin}{lead}{texts[node]}{comment}")
        return "\n".join(lines)


def _measure(cases: _Cases) -> None:
    """Add the tests' sizes and depths to the leaves'. A test between equal values becomes one."""
    texts, _, all_passed, all_failed, sizes, depths, _ = cases
    for node in range(len(sizes), len(texts)):
        passed, failed = all_passed[node], all_failed[node]
        passed_depth, failed_depth = depths[passed], depths[failed]
        if passed_depth or failed_depth or texts[passed] != texts[failed]:
            sizes.append(sizes[passed] + sizes[failed])
            depths.append(failed_depth if failed_depth > passed_depth else passed_depth + 1)
        else:
            texts[node] = texts[passed]
            sizes.append(1)
            depths.append(0)
