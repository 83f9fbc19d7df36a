"""Spec text -> Model."""

from collections.abc import Callable
from contextlib import suppress
from itertools import groupby
from typing import Any

from treespec.errors import ModelError, SpecError, brief
from treespec.model import Combine, Feature, Model, Tree
from treespec.model.bulk import suits_arrays
from treespec.model.calibration import Calibration, PiecewiseCalibration, SigmoidCalibration
from treespec.model.features import plain_values
from treespec.model.outputs import Outputs
from treespec.spec.document import Mapping, Node, Scalar, check_no_conflict, read_document
from treespec.spec.fields import (
    at,
    fields_of,
    flag_of,
    list_of,
    mapping_of,
    number_of,
    numbers_of,
    setting_of,
    text_of,
    value_of,
    values_of,
)
from treespec.spec.leaf_lines import NotCanonical
from treespec.spec.sections import KnownTrees, Sections, TreeText
from treespec.spec.tree_reader import TreeReader

FORMAT = 2
# The YAML reader needs some 30 times a spec's size in memory, and the canonical one 4 times.
MAX_BYTES, MAX_YAML_BYTES = 4 * 2**30, 256 * 2**20

_Readers = dict[str, Callable[[Node, str], Any]]
_FEATURE_KEYS: _Readers = {
    "type": text_of,
    "values": values_of,
    "seen_missing": flag_of,
    "missing_range": numbers_of,
    "ordered": flag_of,
    "required": flag_of,
    "listed_only": flag_of,
    "range": numbers_of,
    "note": text_of,
}
_SIGMOID_KEYS: _Readers = {"slope": number_of, "intercept": number_of, "log_odds": flag_of}
_PIECEWISE_KEYS: _Readers = {"scores": numbers_of, "probabilities": numbers_of}


def _calibration_of(node: Node, what: str) -> Calibration:
    with at(node):
        if _PIECEWISE_KEYS.keys() & mapping_of(node, what):
            return PiecewiseCalibration(**_read_keys(node, what, _PIECEWISE_KEYS, *_PIECEWISE_KEYS))
        return SigmoidCalibration(**_read_keys(node, what, _SIGMOID_KEYS, "slope", "intercept"))


_COMBINE_KEYS: _Readers = {
    "method": text_of,
    "base": numbers_of,
    "link": text_of,
    "scale": number_of,
    "ties": text_of,
    "threshold": number_of,
    "calibration": _calibration_of,
    "trees": number_of,
}
_MODEL_KEYS = (
    "treespec",
    "note",
    "target",
    "classes",
    "features",
    "training",
    "combine",
    "tree",
    "trees",
)


def read_spec(content: bytes, source: str, known: KnownTrees | None = None) -> Model:
    """Read and check a spec; ``source`` names it in errors. ``known`` is as in ``Sections``."""
    try:
        if len(content) > MAX_BYTES:
            raise too_large()
        if suits_arrays(content.count(b"\n", 0, 2**24)):
            with suppress(NotCanonical, UnicodeDecodeError):
                return _read_in_sections(Sections(content.decode(), known))
        if len(content) > MAX_YAML_BYTES:
            raise SpecError(
                f"a spec of over {MAX_YAML_BYTES >> 20} MiB must be just as treespec wrote it, and "
                "this one was edited or cut short. Get a whole copy."
            )
        # Another library's model would get an error about YAML or UTF-8, which is beside the point.
        if b"treespec" not in content.replace(b"\0", b""):  # UTF-16 has zeros between the letters.
            raise _not_a_spec()
        root = read_document(content)
        try:
            return _model_of(root)
        except SpecError:
            check_no_conflict(content)
            raise
    except SpecError as error:
        raise SpecError(error.problem, source, error.line) from None


def too_large(source: str = "<spec>") -> SpecError:
    return SpecError(f"the spec is over {MAX_BYTES >> 30} GiB, which is the limit.", source)


def _not_a_spec() -> SpecError:
    return SpecError(
        f"this is not a treespec spec, which starts with 'treespec: {FORMAT}'. If it is a "
        "decision table or another library's model, make a spec of it with treespec import."
    )


def _read_in_sections(sections: Sections) -> Model:
    """Raises NotCanonical where only a YAML reading of the whole spec can tell what it says."""
    try:
        return _model_of(read_document(sections.head.encode()), sections)
    except (SpecError, NotCanonical):
        if not sections.is_ensemble:
            raise NotCanonical from None
        if sections.first_irregular is not None:
            sections.document([sections.first_irregular])  # Reports a stray line or a conflict.
            raise NotCanonical from None
        check_no_conflict(sections.head.encode())
        raise


def _trees_in_sections(
    sections: Sections, features: dict[str, Feature], outputs: Outputs, format_number: int
) -> list[Tree]:
    """Read the trees line by line, and as YAML only the batches in which that fails."""
    from treespec.spec.canonical import CanonicalReader, batches

    line_reader = CanonicalReader(features, outputs, format_number)
    yaml_reader = TreeReader(features, outputs, format_number)

    def read(batch: list[TreeText]) -> list[Tree]:
        try:
            return line_reader.read(batch, indent=4 if sections.is_ensemble else 0)
        except (NotCanonical, ModelError):
            is_too_large = sum(len(tree.body) for tree in batch) > MAX_YAML_BYTES
            if not sections.is_ensemble or is_too_large or sections.first_irregular:
                raise NotCanonical from None
            root = sections.document(batch)
            assert isinstance(root, Mapping)
            entries = _ensemble_entries(root.entries["trees"][1])
            return [yaml_reader.read(entry["tree"], entry.get("output")) for entry in entries]

    if sections.known is None:
        return [tree for batch in batches(sections.trees) for tree in read(batch)]
    known = sections.known.setdefault((sections.head, outputs.has_class_trees), {})
    for is_known, run in groupby(sections.trees, key=known.__contains__):
        if not is_known:
            for batch in batches(list(run)):
                known.update(zip(batch, read(batch), strict=True))
    return [known[text] for text in sections.trees]


def _model_of(root: Node | None, sections: Sections | None = None) -> Model:
    """With ``sections``, ``root`` is their head, and the trees are read from them."""
    if not isinstance(root, Mapping) or "treespec" not in root.entries:
        raise _not_a_spec()
    format_number = _format_of(root.entries["treespec"][1])
    fields = fields_of(root, "the spec", _MODEL_KEYS, required=["features"])
    features = {
        name: _feature_of(key, node)
        for name, (key, node) in mapping_of(fields["features"], "features").items()
    }
    classes = None
    if "classes" in fields:
        with at(fields["classes"]):
            classes = plain_values(values_of(fields["classes"], "classes"), "the classes")
    entries = _tree_entries(root, fields)
    if sections is None:
        has_output = ["output" in entry for entry in entries]
    else:
        has_output = [tree.output is not None for tree in sections.trees]
    combine = None
    if "combine" in fields:
        combine = _combine_of(fields["combine"], format_number, n_trees=len(has_output))
    with at(fields.get("combine") or fields.get("classes") or root):
        outputs = Outputs(classes, combine, has_class_trees=any(has_output))
    training = None
    if "training" in fields:
        mapping_of(fields["training"], "training")
        training = setting_of(fields["training"])
    if sections is None:
        reader = TreeReader(features, outputs, format_number)
        trees = [reader.read(entry["tree"], entry.get("output")) for entry in entries]
    else:
        trees = _trees_in_sections(sections, features, outputs, format_number)
    return Model(
        trees,
        features,
        classes,
        text_of(fields["target"], "target") if "target" in fields else None,
        combine,
        training,
        text_of(fields["note"], "note") if "note" in fields else None,
        check=False,
    )


def _format_of(node: Node) -> int:
    number = value_of(node, "the format number")
    if isinstance(number, str | bool) or number not in range(1, FORMAT + 1):
        is_newer = not isinstance(number, str) and number > FORMAT
        remedy = "Upgrade treespec to read it." if is_newer else f"Write 'treespec: {FORMAT}'."
        problem = (
            f"this spec has format {brief(number)}, and this treespec reads formats 1 to {FORMAT}."
        )
        raise SpecError(f"{problem} {remedy}", line=node.line)
    return int(number)


def _combine_of(node: Node, format_number: int, n_trees: int) -> Combine:
    """A file that was cut between two trees is valid YAML. Only the stated count betrays it."""
    keys = _read_keys(node, "combine", _COMBINE_KEYS, "method")
    stated = keys.pop("trees", None)
    if stated is None and format_number > 1:
        problem = "combine does not say how many trees there are. Add it, as in trees: 100."
        raise SpecError(problem, line=node.line)
    if stated not in (None, n_trees):
        raise SpecError(
            f"combine says trees: {stated}, but the spec has {n_trees}. If the file was cut short, "
            "get a whole copy; if you added or removed trees, correct the number.",
            line=node.line,
        )
    with at(node):
        return Combine(**keys)


def _feature_of(key: Scalar, node: Node) -> Feature:
    with at(key):
        what = f"feature {brief(key.text)}"
        return Feature(key.text, **_read_keys(node, what, _FEATURE_KEYS, "type"))


def _read_keys(node: Node, what: str, readers: _Readers, *required: str) -> dict[str, Any]:
    fields = fields_of(node, what, readers, required)
    return {key: readers[key](value, key) for key, value in fields.items()}


def _tree_entries(root: Mapping, fields: dict[str, Node]) -> list[dict[str, Node]]:
    present = [key for key in root.entries if key in ("tree", "combine", "trees")]
    if present == ["tree"]:
        return [{"tree": fields["tree"]}]
    if sorted(present) != ["combine", "trees"]:
        line = root.entries[present[-1]][0].line if present else root.line
        raise SpecError("a spec has either tree, or both combine and trees.", line=line)
    return _ensemble_entries(fields["trees"])


def _ensemble_entries(trees: Node) -> list[dict[str, Node]]:
    items = list_of(trees, "trees")
    if not items:
        raise SpecError("trees is empty. Add at least one.", line=trees.line)
    return [fields_of(item, "an item of trees", ("output", "tree"), ["tree"]) for item in items]
