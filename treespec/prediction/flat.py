"""A model's trees as flat two-way tests, from which the kernels' arrays are made."""

from dataclasses import dataclass, field
from itertools import pairwise

from treespec.memory import collector_paused
from treespec.model import Model, Split, Tree
from treespec.model.floats import INF, above
from treespec.model.lowering import Among, Compare, lower

# A cell passes a test if ``low <= cell <= high`` and, where the test has ``codes``, it is one of
# them. The cells of a category are positions in its values; a gap is NaN, and fails every test.
# (column, low, high, codes, the step for a cell that fails; one that passes takes the next step)
Step = tuple[int, float, float, frozenset[int] | None, int]
END = -1


@dataclass
class FlatTrees:
    """``roots`` are each tree's first step, then the number of steps. A step whose column is END
    is where a row stops, and has the index of a node in place of the next step: a leaf, or the
    split that has no branch for the row."""

    steps: list[Step] = field(default_factory=list)
    roots: list[int] = field(default_factory=lambda: [0])
    full_depths: list[int] = field(default_factory=list)  # Steps after which every row has ended.

    @property
    def usual_depths(self) -> list[int]:
        """The steps after which most rows have ended, going by each tree's size."""
        sizes = (stop - start for start, stop in pairwise(self.roots))
        return [min(d, n.bit_length() + 1) for d, n in zip(self.full_depths, sizes, strict=True)]


def flatten(model: Model) -> FlatTrees:
    columns = {feature.name: column for column, feature in enumerate(model.used_features)}
    flat = FlatTrees()
    with collector_paused():
        for tree in model.trees:
            flat.full_depths.append(_add_tree(flat.steps, tree, columns))
            flat.roots.append(len(flat.steps))
    return flat


def _add_tree(steps: list[Step], tree: Tree, columns: dict[str, int]) -> int:
    """Gives the most steps that a row can take."""
    unfilled: Step = (END, INF, -INF, None, 0)
    pending, deepest = [(len(steps), 0, 0)], 0
    steps.append(unfilled)

    def lead(place: int, child: int | None, split: int, depth: int) -> None:
        if child is None:
            steps[place] = (END, INF, -INF, None, split)
        else:
            pending.append((place, child, depth))

    while pending:
        place, index, depth = pending.pop()
        if not isinstance(node := tree.nodes[index], Split):
            steps[place] = (END, INF, -INF, None, index)
            continue
        feature, tests, default = lower(node)
        column = columns[feature.name]
        for test, way in tests:
            fails, depth = len(steps), depth + 1
            steps += (unfilled, unfilled)
            taken, rest = fails + 1, fails
            if isinstance(test, Compare):
                low, high = (-INF, test.cut) if test.low_side else (above(test.cut), INF)
                steps[place] = (column, low, high, None, fails)
            elif isinstance(test, Among):
                first, last = test.codes[0], test.codes[-1]
                codes = None if last - first + 1 == len(test.codes) else frozenset(test.codes)
                steps[place] = (column, first, last, codes, fails)
            else:
                steps[place] = (column, -INF, INF, None, fails)
                taken, rest = rest, taken
            lead(taken, way.child, index, depth)
            place = rest
        lead(place, default.child, index, depth)
        deepest = max(deepest, depth)
    return deepest
