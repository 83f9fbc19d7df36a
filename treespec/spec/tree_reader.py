"""Document nodes -> trees."""

from collections.abc import Mapping as ReadOnlyDict

from treespec.errors import BranchError, ModelError, SpecError, brief, suggest
from treespec.model import (
    ClassLeaf,
    Condition,
    Feature,
    Leaf,
    NoPrediction,
    ScoreLeaf,
    Tree,
    Value,
    ValueLeaf,
)
from treespec.model.outputs import Outputs
from treespec.model.parsing import parse_condition
from treespec.model.splits import with_else
from treespec.spec.document import Mapping, Node, Scalar, Sequence
from treespec.spec.fields import fields_of, number_of, numbers_of, text_of, value_of
from treespec.spec.scalars import read_plain

_LEAF_KEYS: dict[type[Leaf], tuple[str, ...]] = {
    leaf_type: leaf_type._fields for leaf_type in (ClassLeaf, ValueLeaf, ScoreLeaf)
}
_LEAF_KEYS[NoPrediction] = ("predict", *NoPrediction._fields)
_ANY_LEAF_KEY = frozenset(key for keys in _LEAF_KEYS.values() for key in keys)
# An else that takes numbers on both sides is spelled out as copies of its subtree, and nested
# copies multiply.
MAX_COPIED_NODES = 100_000


class TreeReader:
    """Reads the trees of one spec."""

    def __init__(
        self, features: ReadOnlyDict[str, Feature], outputs: Outputs, format_number: int
    ) -> None:
        self._features = features
        self._outputs = outputs
        self._labels_are_text = isinstance((outputs.classes or (0,))[0], str)
        # In format 1, a class may be named null without quotes.
        self._bare_labels = outputs.class_codes if format_number == 1 else {}
        self._conditions: dict[str, Condition] = {}
        self._copies_left = MAX_COPIED_NODES
        self._output: Value | None = None
        # Where reading has got to, for errors: the current line, and those of its branches.
        self._line = 1
        self._branch_lines: list[int] = []

    def read(self, root: Node, output_node: Node | None = None) -> Tree:
        try:
            self._output = None
            if output_node is not None:
                self._line = output_node.line
                code = self._outputs.first_output(self._label_of(output_node, "output"))
                self._output = (self._outputs.classes or ())[code]
            return Tree.build(root, self._expand, self._output)
        except BranchError as error:
            lines = self._branch_lines or [self._line]
            raise SpecError(str(error), line=lines[min(error.position, len(lines) - 1)]) from None
        except ModelError as error:
            raise SpecError(str(error), line=self._line) from None

    def _expand(self, node: Node) -> Leaf | list[tuple[Condition, Node]]:
        self._line = node.line
        if isinstance(node, Sequence) or _is_empty(node):
            raise ModelError("expected a leaf, such as {predict: ...}, or indented branches here.")
        if isinstance(node, Mapping) and _ANY_LEAF_KEY.isdisjoint(node.entries):
            return self._branches_of(node)
        return self._outputs.checked(self._leaf_of(node), self._output)

    def _branches_of(self, node: Mapping) -> list[tuple[Condition, Node]]:
        branches: list[tuple[Condition, Node]] = []
        self._branch_lines = []
        for text, (key, child) in node.entries.items():
            self._line = key.line
            self._branch_lines.append(key.line)
            if text != "else":
                branches.append((self._conditions.get(text) or self._parse(text), child))
            elif len(branches) < len(node.entries) - 1:
                raise ModelError("else must be the last branch of its split. Move it down.")
            else:
                branches = with_else(branches, child)
                if len(branches) > len(node.entries):
                    self._allow_copies(child, len(branches) - len(node.entries))
        return branches

    def _parse(self, text: str) -> Condition:
        if text.isidentifier() and (hint := suggest(text, sorted(_ANY_LEAF_KEY))).endswith("?"):
            raise ModelError(f"{text!r} is neither a condition nor a key of a leaf. {hint}")
        try:
            condition = self._conditions[text] = parse_condition(text, self._features)
        except ModelError:
            if any(f" and {name} " in text for name in self._features):
                raise ModelError(
                    f"{brief(text)} joins two conditions, but a branch has one. Indent the second "
                    "below the first, or write a range like 1 < x <= 3."
                ) from None
            raise
        return condition

    def _allow_copies(self, subtree: Node, copies: int) -> None:
        pending = [subtree]
        while pending:
            node = pending.pop()
            self._copies_left -= copies
            if isinstance(node, Mapping) and _ANY_LEAF_KEY.isdisjoint(node.entries):
                pending += [child for _, child in node.entries.values()]
        if self._copies_left < 0:
            raise ModelError(
                f"spelling out each else would copy more than {MAX_COPIED_NODES:,} nodes. "
                "Let else take numbers on one side only."
            )

    def _leaf_of(self, node: Scalar | Mapping) -> Leaf:
        leaf_type = NoPrediction if self._predicts_null(node) else self._outputs.leaf_type
        keys = _LEAF_KEYS[leaf_type]
        if isinstance(node, Scalar):
            fields: dict[str, Node] = {keys[0]: node}
        else:
            if leaf_type is ValueLeaf and not {"counts", "proba"}.isdisjoint(node.entries):
                raise ModelError("this leaf counts classes, but the spec has none. List classes.")
            fields = fields_of(node, "this leaf", keys, () if leaf_type is ClassLeaf else keys[:1])
        note = text_of(fields["note"], "note") if "note" in fields else None
        weight = number_of(fields["weight"], "weight") if "weight" in fields else None
        rows = None
        if "rows" in fields:
            counted = number_of(fields["rows"], "rows")
            if not (counted >= 0 and counted % 1 == 0):
                raise ModelError(f"rows is {counted}, but must be a whole number from 0 up.")
            rows = int(counted)
        if leaf_type is NoPrediction:
            return NoPrediction(rows, weight, note)
        if leaf_type is ScoreLeaf:
            score = tuple(map(float, numbers_of(fields["score"], "score")))
            return ScoreLeaf(score, rows, weight, note)
        if leaf_type is ValueLeaf:
            what = "with no classes listed, predict"
            mean = float(number_of(fields["mean"], "mean")) if "mean" in fields else None
            return ValueLeaf(float(number_of(fields["predict"], what)), rows, weight, note, mean)
        return ClassLeaf(
            self._label_of(fields["predict"], "predict") if "predict" in fields else None,
            numbers_of(fields["counts"], "counts") if "counts" in fields else None,
            numbers_of(fields["proba"], "proba") if "proba" in fields else None,
            rows,
            weight,
            note,
        )

    def _predicts_null(self, leaf: Scalar | Mapping) -> bool:
        said: Node = leaf
        if isinstance(leaf, Mapping) and "predict" in leaf.entries:
            _, said = leaf.entries["predict"]
        if not isinstance(said, Scalar) or not said.is_plain or said.text in self._bare_labels:
            return False
        return bool(said.text) and read_plain(said.text) is None

    def _label_of(self, node: Node, what: str) -> Value:
        return text_of(node, what) if self._labels_are_text else value_of(node, what)


def _is_empty(node: Scalar | Mapping) -> bool:
    return not node.entries if isinstance(node, Mapping) else node.is_plain and not node.text
