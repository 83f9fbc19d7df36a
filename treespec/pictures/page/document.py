"""The page, put together. Python decides what it says; its scripts follow a row, and draw."""

import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from treespec.codegen import export
from treespec.files import PathLike
from treespec.model import Model, NoPrediction, Tree
from treespec.pictures.colours import ACCENT, TRACK
from treespec.pictures.content import Painter, note_text
from treespec.pictures.page.drivers import drivers_of
from treespec.pictures.page.fields import fields_of, given_answers
from treespec.pictures.page.pooling import Pools
from treespec.pictures.page.report import table_sections, verdicts_of
from treespec.pictures.page.scoring import scoring_data
from treespec.pictures.page.tables import DIGITS, rule_table
from treespec.pictures.page.trees import (
    affordable_depth,
    all_trees,
    nodes_with_cards,
    probability_captions,
)
from treespec.pictures.statistics import count_rows
from treespec.pictures.svg import FONTS
from treespec.prediction.scorer import forest_of
from treespec.rule_lists.leaf_totals import training_totals
from treespec.tables.table import Table
from treespec.tables.typed_row import TypedRow
from treespec.text.environment import TEMPLATES, fill
from treespec.text.numbers import rounded
from treespec.text.phrases import Phrases, label_text


def page_of(
    painter: Painter,
    number: int,
    *,
    depth: int,
    direction: str | None,
    row: TypedRow | None,
    table: Table | None,
    policy: "PathLike | Iterable[str] | None",
) -> str:
    """The page opens on tree ``number``, folded below ``depth``, with ``row`` in its form."""
    model, positive, say = painter.model, painter.positive, Phrases(painter.model)
    verdicts = verdicts_of(model, policy)
    # Counts in many trees at once could be fitted together into rows, so an ensemble gets none.
    counts = pools = None
    if table is not None and model.combine is None:
        counts = count_rows(model, number, table)
        pools = Pools(model.tree, counts.totals)
        counts = counts._replace(withheld=pools.withheld_nodes())
    report = None if table is None else table_sections(painter, table, counts, pools)
    painted = painter.paint(number, None, counts)
    if model.combine is None:
        painter.check_rates(painted, counts)
    forest = forest_of(model)
    card_depth = affordable_depth(forest)
    has_card = nodes_with_cards(forest, number, card_depth)
    drivers = drivers_of(model, forest, table)
    is_hand_written = not (model.combine or model.training or training_totals(model))
    fields = fields_of(model)
    data = {
        "target": say.target,
        "classes": model.classes and [*map(label_text, model.classes)],
        "colours": painter.colours,
        "track": TRACK,
        "positive": None if positive is None else model.outputs.class_codes[positive],
        "fields": fields,
        "given": given_answers(model, fields, row),
        "scoring": scoring_data(model, forest, painter.wording, has_card),
        "shap": drivers.shap,
        "captions": probability_captions(model),
        "opening": {"tree": int(number) - 1, "depth": int(depth), "direction": direction},
        "isGuided": is_hand_written and row is None and bool(fields),
        "rules": rule_table(painter, number, counts, pools),
        "segments": [ranking.table for ranking in report.rankings] if report else [],
    }
    return fill(
        "pictures/page/page.html.j2",
        model=model,
        number=number,
        say=say,
        combining=_combining(model),
        note=note_text(model.note),
        fields=fields,
        class_names=data["classes"],
        drivers=drivers,
        tree_notes=painter.notes(painted, counts),
        has_pools=bool(pools and pools.groups),
        report=report,
        verdicts=verdicts,
        trees=map(_script_json, all_trees(painter, number, painted, card_depth)),
        data=_script_json(data),
        output_stage=_output_stage(model),
        fonts=FONTS,
        accent=ACCENT,
    )


def _combining(model: Model) -> str:
    """How the trees make one prediction, with the starting scores rounded for reading."""
    if model.combine is None:
        return ""
    base = tuple(rounded(score, DIGITS) for score in model.combine.base)
    combine = replace(model.combine, base=base, scale=rounded(model.combine.scale, DIGITS))
    parts = (model.trees, model.features, model.classes, model.target, combine)
    return Phrases(Model(*parts, check=False)).combining()


def _output_stage(model: Model) -> str:
    """The script that links and decides. It has no need of the trees' nodes or the classes' names,
    so it is exported from a model without them, and holds none of the user's text."""
    if model.combine is None:
        return ""
    codes: dict[Any, int] = model.outputs.class_codes
    stumps = [Tree([NoPrediction()], codes.get(tree.output)) for tree in model.trees]
    classes = model.classes and range(len(model.classes))
    outline = Model(stumps, (), classes, combine=model.combine, check=False)
    return export(outline, template=TEMPLATES / "pictures/page/output_stage.js.j2")


def _script_json(value: Any) -> str:
    """With no "<", the text cannot end its script element."""
    text = json.dumps(value, separators=(",", ":"), ensure_ascii=False, allow_nan=False)
    return text.replace("<", "\\u003c")
