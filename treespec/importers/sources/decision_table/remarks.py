"""What a decision table does that its author may not have meant."""

from collections.abc import Iterator, Sequence

from treespec.importers.first_match.rule_space import Box, RuleSpace
from treespec.importers.first_match.shadows import shadowed_rules
from treespec.importers.sources.decision_table.layout import Layout
from treespec.model import Model
from treespec.model.spelling import value_text
from treespec.review.policies.stored import broken_statements
from treespec.text.phrases import row_text

_MOST_SHOWN = 20


def remarks(
    layout: Layout, model: Model, space: RuleSpace, winners: int, uncovered: Sequence[Box]
) -> Iterator[str]:
    """``uncovered`` are the inputs that no row takes. For ``winners``, see ``Compiler``."""
    yield from _shadowed(layout, space, winners)
    yield from _uncovered(layout, space, uncovered)
    yield from _blank_row(layout, model, space)
    for statement in broken_statements(model):
        yield (
            f"{layout.grid.source} does not keep the policy in its row of types: {statement}. "
            "Run treespec check on the spec to see why."
        )


def _shadowed(layout: Layout, space: RuleSpace, winners: int) -> Iterator[str]:
    source, unit = layout.grid.source, layout.grid.unit
    shadowed = list(shadowed_rules(space, winners))
    for rule in shadowed[:_MOST_SHOWN]:
        where, box = f"{source}, {unit} {layout.rows[rule].number}", space.box_of(rule)
        if not all(box):
            yield f"{where} never applies: the row of types turns away every input that it takes."
            continue
        if (earlier := space.first_to_cover(box)) < rule:
            other = f"{unit} {layout.rows[earlier].number}"
            yield (
                f"{where} is shadowed: {other} takes all its inputs. Move it above {other}, or "
                "delete it."
            )
            continue
        example = space.example(box)
        winner = layout.rows[space.winner(example)].number
        yield (
            f"{where} is shadowed: earlier rows together take all its inputs. For example, {unit} "
            f"{winner} takes {row_text(example) or 'any input'}. Move it up, or delete it."
        )
    if rest := [str(layout.rows[rule].number) for rule in shadowed[_MOST_SHOWN:]]:
        yield f"Also shadowed: {unit}{'s' * (len(rest) > 1)} {', '.join(rest)}."


def _uncovered(layout: Layout, space: RuleSpace, boxes: Sequence[Box]) -> Iterator[str]:
    if not boxes:
        return

    def n_unusual(box: Box) -> int:
        return sum(not atoms & axis.ordinary for atoms, axis in zip(box, space.axes, strict=True))

    box = min(boxes, key=n_unusual)
    source, example = layout.grid.source, row_text(space.example(box)) or "any input"
    if n_unusual(box):
        yield (
            f"Some inputs with a missing or unlisted value match no row of {source}, and get no "
            f"prediction. For example: {example}."
        )
    else:
        yield (
            f"Some inputs match no row of {source}, and get no prediction. For example: {example}. "
            "treespec show lists them all."
        )


def _blank_row(layout: Layout, model: Model, space: RuleSpace) -> Iterator[str]:
    """Report a row of nothing but - that gives a prediction to an input with no values at all.
    Any other row that takes such an input says "missing", and so means to."""
    if not space.axes or any(feature.required for feature in model.features.values()):
        return
    rule = space.winner(dict.fromkeys(model.features))
    if rule == space.fallback or any(rule in axis.of_rule for axis in space.axes):
        return
    prediction = space.outcomes[rule].leaf.predict
    if prediction is not None:
        yield (
            f"An input with nothing filled in gets {value_text(prediction)}, since "
            f"{layout.grid.unit} {layout.rows[rule].number} of {layout.grid.source} takes "
            "anything. To prevent that, write 'not missing' there under each feature that it needs."
        )
