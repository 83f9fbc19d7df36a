"""A tree as indented text."""

from treespec.errors import check_choice
from treespec.files import PathLike
from treespec.model import Model
from treespec.rule_lists.outline import Entry, outline, tree_numbers
from treespec.spec import as_model
from treespec.text.environment import fill
from treespec.text.phrases import label_text, phrases_for
from treespec.text.wording import Wording


def show(
    model: "Model | PathLike",
    order: str = "pre",
    *,
    tree: int | None = None,
    max_depth: int | None = None,
) -> str:
    """The model's trees, one line for each node.

    ``order`` is "pre" for each parent before its children, or "post" for after them. ``tree``
    picks one tree of an ensemble, counting from 1.
    """
    model = as_model(model)
    check_choice("order", order, ("pre", "post"))
    wording = Wording(model)
    trees = [
        (number, _lines(outline(model, model.trees[number - 1], max_depth), wording, order))
        for number in tree_numbers(model, tree)
    ]
    return fill(
        "text/show.txt.j2",
        model=model,
        trees=trees,
        assumption=wording.assumption,
        say=phrases_for(model),
        label=label_text,
    )


def _lines(entries: list[Entry], wording: Wording, order: str) -> list[tuple[str, str, Entry]]:
    """Each entry with its indent and phrase. Post-order is the mirrored tree, upside down."""
    children: list[list[int]] = [[] for _ in entries]
    for position, entry in enumerate(entries):
        if entry.parent is not None:
            children[entry.parent].append(position)
    corner = "└── " if order == "pre" else "┌── "
    lines = []
    pending = [(0, "", "")]
    while pending:
        position, indent, inherited = pending.pop()
        entry = entries[position]
        lines.append((indent, wording.phrase(entry.condition) if entry.condition else "", entry))
        farthest_first = children[position][:: -1 if order == "pre" else 1]
        for rank, child in enumerate(farthest_first):
            joint, stem = ("├── ", "│   ") if rank else (corner, "    ")
            pending.append((child, inherited + joint, inherited + stem))
    return lines if order == "pre" else lines[::-1]
