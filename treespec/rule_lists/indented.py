"""A tree as indented text."""

from collections.abc import Iterator

from treespec.errors import check_choice
from treespec.model import Model, Tree
from treespec.model.outcomes import leaf_notes, leaf_outcomes, leaves_before
from treespec.model.paths import branch_inputs, narrowed_branches
from treespec.model.statistics import accuracies, leaf_statistics, node_rows
from treespec.model.traversal import inputs_taken
from treespec.rule_lists.outline import check_depth, is_large, shown_nodes, tree_numbers
from treespec.spec import ModelLike, as_model
from treespec.text.display import Lines
from treespec.text.numbers import count_text
from treespec.text.phrases import Phrases, label_text, spell_each, support_text
from treespec.text.wording import Wording


def show(
    model: ModelLike,
    order: str = "pre",
    *,
    tree: int | None = None,
    max_depth: int | None = None,
) -> str:
    """The model's trees, one line for each node.

    Args:
        model: A model, or its spec's path.
        order: "pre" for each parent before its children, or "post" for after them.
        tree: Show only this tree of an ensemble, counting from 1.
        max_depth: How many levels to show.
    """
    return Lines("".join(show_in_pieces(as_model(model), order, tree=tree, max_depth=max_depth)))


def show_in_pieces(
    model: Model, order: str = "pre", *, tree: int | None = None, max_depth: int | None = None
) -> Iterator[str]:
    """The text of ``show``, made one tree at a time."""
    check_choice("order", order, ("pre", "post"))
    numbers = tree_numbers(model, tree)
    check_depth(max_depth)
    wording, say = Wording(model), Phrases(model)
    notes = [f"{note}\n" for note in (say.combining(), say.weighting(), wording.assumption) if note]
    for number in numbers:
        own = model.trees[number - 1]
        title = say.tree_title(number) if model.combine else say.target
        shown = shown_nodes(own, max_depth)
        heads = _heads(own, shown, title, wording)
        yield "\n".join(_lines(own, shown, heads, _tails(model, own, max_depth, say), order))
        yield "\n\n" if notes else "\n"
    yield from notes


def _heads(tree: Tree, shown: list[int], title: str, wording: Wording) -> list[str]:
    """For each node that is shown, the condition of its branch."""
    heads: list[str]
    if 10 * len(shown) < tree.n_nodes:  # Only the top is shown.
        heads = [""] * tree.n_nodes
        for index in shown[1:]:
            heads[index] = wording.phrase(inputs_taken(tree, index))
    elif is_large(tree):
        from treespec.model.arrays import Forest
        from treespec.rule_lists.bulk_paths import branch_inputs_of

        forest = Forest.of([tree], list(tree.features.values()))
        heads = wording.phrase_branches(branch_inputs_of(forest)).tolist()
    else:
        heads = wording.phrase_each(branch_inputs(tree))
    # Only these features' phrases can name an input that does not come.
    names = {f.name for f in tree.features.values() if f.is_category or wording.expected(f).missing}
    narrowed = narrowed_branches(tree, shown, names)
    for index, phrase in zip(narrowed, wording.phrase_each([*narrowed.values()]), strict=True):
        heads[index] = phrase
    heads[0] = title
    for index in shown:
        if not heads[index]:
            heads[index] = f"any {label_text(tree.condition(index).feature.name)}"
    return heads


def _tails(model: Model, tree: Tree, max_depth: int | None, say: Phrases) -> list[str]:
    """For each node, what follows its condition: an outcome, its rows and a note."""
    statistics, outcomes = leaf_statistics(model, tree), leaf_outcomes(model, tree)
    right = accuracies(model, outcomes, statistics.sums)
    figures = list(zip(statistics.rows, right, statistics.is_weighted, strict=True))
    values = spell_each(say.value, outcomes)
    supports = spell_each(lambda own: support_text(*own), figures)
    for position, note in leaf_notes(tree).items():
        supports[position] += f"  # {label_text(note)}"
    tails = spell_each(support_text, node_rows(tree, statistics))
    for index, value, support in zip(tree.leaf_indexes(), values, supports, strict=True):
        tails[index] = f" → {value}{support}"
    if max_depth is not None:
        before = leaves_before(tree)
        for index in tree.split_indexes():
            if tree.depths[index] == max_depth:
                hidden = before[tree.stops[index]] - before[index]
                tails[index] = f" … {count_text(hidden, 'leaf', 'leaves')}{tails[index]}"
    return tails


def _lines(
    tree: Tree, shown: list[int], heads: list[str], tails: list[str], order: str
) -> list[str]:
    """The lines of the ``shown`` nodes. The child farthest from its parent gets the corner."""
    parents, stops = tree.parents, tree.stops
    is_preorder = order == "pre"
    corner = "└── " if is_preorder else "┌── "
    margins = {0: ""}
    lines = [heads[0] + tails[0]]
    for index in shown[1:]:
        parent, stop = parents[index], stops[index]
        margin = margins[parent]
        is_farthest = stop == stops[parent] if is_preorder else index == parent + 1
        lines.append(f"{margin}{corner if is_farthest else '├── '}{heads[index]}{tails[index]}")
        if stop != index + 1:
            margins[index] = margin + ("    " if is_farthest else "│   ")
    if is_preorder:
        return lines
    line_of = dict(zip(shown, lines, strict=True))
    postorder = sorted(shown, key=lambda index: (stops[index], -index))
    return [line_of[index] for index in postorder]
