"""What a picture says, whatever format draws it."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from types import SimpleNamespace
from typing import Any, NamedTuple

from treespec.errors import OptionError
from treespec.model import ClassLeaf, Model, NoPrediction, Split, Value
from treespec.model.condition_texts import condition_texts
from treespec.model.costs import stored_costs
from treespec.model.floats import number_text
from treespec.model.guards import admitted, is_guarded
from treespec.model.paths import narrowed_branches
from treespec.model.traversal import ancestry, reached_node
from treespec.pictures.colours import class_colours, tint
from treespec.pictures.palettes import ClassPalette, Face, Legend, NumberPalette, RatePalette
from treespec.pictures.statistics import (
    CardStatistics,
    Counts,
    counted_statistics,
    training_statistics,
)
from treespec.rule_lists.leaf_totals import positive_class
from treespec.rule_lists.outline import OutlineNode, outline
from treespec.text.environment import environment
from treespec.text.phrases import Phrases, label_text, row_text
from treespec.text.wording import Wording

_LONGEST_REPEATED_NAME = 30


class Card(NamedTuple):
    """One node. ``hint`` is its tooltip: its condition and outcome, with nothing rounded.

    The fields from ``title`` to ``bar`` are those of a ``Face``. ``weight`` is the node's fraction
    of the root's rows. ``is_lit`` marks the highlighted path.
    """

    entry: OutlineNode
    edge_label: str
    title: str
    detail: str
    colour: str
    shade: float
    bar: Sequence[tuple[float, str]]
    hint: str
    weight: float | None
    is_lit: bool

    @property
    def fill(self) -> str:
        return tint(self.colour, self.shade) if self.shade else "#fff"


class Picture(NamedTuple):
    """``cards`` are in pre-order; ``legend`` holds names with their colours. ``notes`` start with
    the lines of ``model_note``."""

    title: str
    legend: list[tuple[str, str]]
    cards: list[Card]
    notes: list[str]
    model_note: str
    is_sideways: bool = False


class PaintedTree(NamedTuple):
    """The lists have one item for each node that is shown, in pre-order."""

    entries: list[OutlineNode]
    statistics: list[CardStatistics]
    faces: list[Face]
    legend: Legend

    @property
    def weights(self) -> list[float | None]:
        """Each node's fraction of the root's rows."""
        total = self.statistics[0].rows
        return [
            own.rows / total if total and own.rows is not None else None for own in self.statistics
        ]

    @property
    def has_rates(self) -> bool:
        return any(own.rates for own in self.statistics)


class Painter:
    """Chooses the words and the colours for the trees of one model.

    Attributes:
        positive: The class whose rate every card gives, if one was asked for.
        colours: Each class's colour.
        words: The macros of ``pictures/phrases.j2``, bound to the model.
    """

    def __init__(
        self, model: Model, positive: Value | None, colour: Mapping[Any, str] | None
    ) -> None:
        self.model, self.wording, self.words = model, Wording(model), _words_for(model)
        self.positive = None if positive is None else positive_class(model, positive)
        self.colours = class_colours(model.classes, colour)

    def paint(self, number: int, max_depth: int | None, counts: Counts | None) -> PaintedTree:
        """Tree ``number``, with the statistics of training or else of ``counts``."""
        model, tree = self.model, self.model.trees[number - 1]
        entries = outline(model, tree, max_depth)
        if counts is None:
            statistics = training_statistics(model, tree, entries)
        else:
            statistics = counted_statistics(model, tree, entries, counts)
        palette = self._palette(entries, statistics)
        faces = list(map(palette.face, entries, statistics))
        for position, entry in enumerate(entries):
            is_withheld = counts is not None and entry.node in counts.withheld
            if entry.hidden or entry.note or is_withheld:
                face, more = faces[position], self.words.left_out(entry.hidden, is_withheld)
                lines = filter(None, [face.detail, more, note_text(entry.note)])
                faces[position] = face._replace(detail="\n".join(lines))
        return PaintedTree(entries, statistics, faces, palette.legend())

    def check_rates(self, painted: PaintedTree, counts: Counts | None) -> None:
        """Refuse a positive class of which no card could give the rate."""
        if self.positive is not None and not painted.has_rates:
            source = "the tree's leaves do not say which classes their rows have"
            if counts is not None:
                source = f"no row of {counts.table_name} reaches a leaf with a known target"
            raise OptionError(
                f"{source}, so there is no rate to show. Give a table that has the target with "
                "--data and no --row (in Python, data=), or leave out --positive."
            )

    def picture(
        self,
        number: int,
        max_depth: int | None,
        row: Mapping[str, Any] | None,
        counts: Counts | None,
    ) -> Picture:
        """The picture of tree ``number``, with the path of a row of typed values lit."""
        model, wording, words = self.model, self.wording, self.words
        tree, painted = model.trees[number - 1], self.paint(number, max_depth, counts)
        self.check_rates(painted, counts)
        is_refused = row is not None and not all(
            admitted(f).takes(row[f.name]) for f in model.used_features if is_guarded(f)
        )
        path = [] if row is None or is_refused else ancestry(tree, reached_node(tree, row))
        lit, nodes = set(path), [entry.node for entry in painted.entries]
        narrowed = narrowed_branches(tree, nodes)

        def label_of_edge(entry: OutlineNode) -> str:
            if entry.condition is None:
                return ""
            feature = entry.condition.feature
            # The edge that a row takes must say why, even if its value is not one that is expected.
            is_unexpected = False
            if row is not None and entry.node in lit:
                is_unexpected = not wording.expected(feature).takes(row[feature.name])
            condition = narrowed.get(entry.node, entry.condition)
            return wording.edge_label(condition, is_exact=is_unexpected)

        heading, entries = words.title(number), painted.entries
        conditions = [narrowed.get(node) or tree.condition(node) for node in nodes[1:]]
        written = [heading, *condition_texts(conditions)]
        cards = [
            Card(
                entry,
                edge_label=label_of_edge(entry),
                title=label_text(entry.feature.name) if entry.feature else face.title,
                detail=face.detail,
                colour=face.colour,
                shade=face.shade,
                bar=face.bar,
                hint=condition + words.hint(entry.outcome),
                weight=weight,
                is_lit=entry.node in lit,
            )
            for entry, face, weight, condition in zip(
                entries, painted.faces, painted.weights, written, strict=True
            )
        ]
        model_note = note_text(model.note)
        notes = model_note.splitlines()
        if row is not None:
            stops_short = bool(path) and isinstance(tree.nodes[path[-1]], Split | NoPrediction)
            notes.append(words.highlighted(row_text(row), is_refused or stops_short))
        if model.combine:
            notes.append(Phrases(model).combining())
        legend = [(name, tint(colour, shade)) for name, colour, shade in painted.legend]
        return Picture(heading, legend, cards, notes + self.notes(painted, counts), model_note)

    def notes(self, painted: PaintedTree, counts: Counts | None) -> list[str]:
        """How to read the tree's statistics and conditions."""
        is_by_rate = self.positive is not None and painted.has_rates
        costs = stored_costs(self.model) if self.model.outputs.leaf_type is ClassLeaf else None
        text: str = self.words.notes(
            table_name=counts and counts.table_name,
            n_rows=counts and sum(counts.totals.rows),
            n_without_leaf=counts and counts.totals.rows[0],
            positive=self.positive if is_by_rate else None,
            costs=tuple(zip(self.model.classes or (), costs, strict=True)) if costs else (),
            has_widths=len(painted.entries) > 1 and bool(painted.statistics[0].rows),
            has_weighted_bars=any(
                f.qualifier == "weighted" and f.rates for f in painted.statistics
            ),
            assumption=self.wording.assumption,
        )
        return text.splitlines()

    def _palette(
        self, entries: list[OutlineNode], statistics: list[CardStatistics]
    ) -> ClassPalette | NumberPalette | RatePalette:
        model, words = self.model, self.words
        usual: ClassPalette | NumberPalette
        if model.outputs.leaf_type is ClassLeaf:
            usual = ClassPalette(model, words, self.colours)
        else:
            usual = NumberPalette(model, words, entries, statistics)
        if self.positive is None or not any(own.rates for own in statistics):
            return usual
        code = model.outputs.class_codes[self.positive]
        return RatePalette(
            usual, words.class_name(self.positive), code, self.colours[code], statistics
        )


def has_long_target(model: Model) -> bool:
    """Whether the target's name is too long to repeat beside every outcome."""
    return len(model.target or "") > _LONGEST_REPEATED_NAME


def note_text(note: str | None) -> str:
    """A user's note, without blank lines, and with nothing in it that cannot be seen."""
    lines = (" ".join(line.split()) for line in (note or "").splitlines())
    return "\n".join([label_text(line) for line in lines if line])


def _words_for(model: Model) -> Any:
    context = {"model": model, "label": label_text, "number": number_text, "say": Phrases(model)}
    context["has_long_target"] = has_long_target(model)
    macros = vars(environment().get_template("pictures/phrases.j2").make_module(context))
    # Calling a macro is slow, and large trees say the same few things again and again.
    remembered = lru_cache(maxsize=None, typed=True)
    return SimpleNamespace(
        **{name: remembered(macro) for name, macro in macros.items() if callable(macro)}
    )
