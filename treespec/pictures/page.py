"""One HTML file in which to explore a tree, with no network and no server."""

from typing import TYPE_CHECKING

from treespec.codegen import export
from treespec.model import Model, Split, Tree, ValueLeaf
from treespec.model.weighting import is_weighted
from treespec.pictures.colours import ACCENT
from treespec.pictures.content import Picture
from treespec.pictures.geometry import drawing_of
from treespec.pictures.svg import FONTS, tree_elements
from treespec.rule_lists import rules
from treespec.text.environment import fill
from treespec.text.phrases import Phrases, label_text

if TYPE_CHECKING:
    from treespec.tables.typed_row import TypedRow


def page_of(model: Model, number: int, picture: Picture, depth: int, row: "TypedRow | None") -> str:
    """``picture`` is the whole of tree ``number``, which starts folded below ``depth``. ``row``
    fills in the form."""
    drawing = drawing_of(picture)
    geometry = [
        [card.entry.parent, breadth, spot.along, spot.offset, spot.start, *spot.bend]
        for card, breadth, spot in zip(picture.cards, drawing.breadths, drawing.spots, strict=True)
    ]
    # A lone tree's leaf without counts decides, but says nothing of how often it is right.
    leaves = () if model.combine else (c.entry for c in picture.cards if not c.entry.feature)
    unmeasured = [entry.node for entry in leaves if entry.probabilities is None]
    is_ensemble = len(model.trees) > 1
    book = rules(model, tree=number)
    table = next(iter(book.chapters)).table(book.wording)
    return fill(
        "pictures/page.html.j2",
        model=model,
        number=number,
        picture=picture,
        depth=depth,
        unmeasured=unmeasured,
        is_weighted=not model.combine and any(is_weighted(n) for _, n in model.tree.leaves()),
        geometry=geometry,
        tested=[card.entry.feature and card.entry.feature.name for card in picture.cards],
        branches=tree_elements(picture, drawing),
        code=export(model, "javascript", trace=not is_ensemble),
        tracing_code=is_ensemble and export(_numbered(model, number), "javascript", trace=True),
        rules=list(zip(*table, strict=True)),
        has_right=any(right is not None for _, right, *_ in table.figures),
        given={} if row is None else row.given(),
        say=Phrases(model),
        label=label_text,
        fonts=FONTS,
        accent=ACCENT,
    )


def _numbered(model: Model, number: int) -> Model:
    """Tree ``number`` alone, with each leaf predicting its own index. Tracing a row through this
    spares the page a traced copy of every other tree."""
    tree = model.trees[number - 1]
    nodes = [n if isinstance(n, Split) else ValueLeaf(index) for index, n in enumerate(tree.nodes)]
    return Model(Tree(nodes), model.features, check=False)
