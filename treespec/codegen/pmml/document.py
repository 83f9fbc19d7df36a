"""The document: its dictionary, and the model that holds the trees."""

from collections.abc import Callable, Mapping
from functools import lru_cache, partial, reduce
from operator import add

from treespec.codegen.input_columns import check_whole_numbers
from treespec.codegen.pmml.chain import BASE, METHODS, Chain, probability_outputs
from treespec.codegen.pmml.fields import TRUE, Fields
from treespec.codegen.pmml.markup import (
    UNWRITABLE,
    block,
    class_type,
    mining_schema,
    segment,
    segmentation,
    tag,
)
from treespec.codegen.pmml.trees import LeafParts, class_parts, number_parts, tree_nodes
from treespec.codegen.program import CACHE_SIZE
from treespec.model import ClassLeaf, Combine, Leaf, Model
from treespec.model.combine import n_tie_breakers
from treespec.model.guards import is_guarded
from treespec.prediction.output_columns import PREDICTION, distinct_columns


def pmml_text(model: Model, columns: Mapping[str, str] | None = None) -> str:
    """``columns`` gives features other names in the document."""
    check_whole_numbers(model, model.features.values())
    return _Document(model, Fields(model, columns)).text()


class _Document:
    def __init__(self, model: Model, fields: Fields) -> None:
        self._model, self._fields = model, fields
        inputs = list(fields.names.values())
        (self._target,) = distinct_columns([_shown(model.target) or PREDICTION], taken=inputs)
        self._taken = {*inputs, self._target}
        self._function = "classification" if model.classes else "regression"
        is_vote = model.combine is not None and model.combine.method == "vote"
        # A forest that engines would rescale gives each class's probability as a plain number.
        self._names_classes = model.outputs.leaf_type is ClassLeaf and not _is_rescaled(model)
        self._class_parts = lru_cache(CACHE_SIZE)(class_parts(model.classes or (), is_vote))

    def text(self) -> str:
        model = self._model
        application = tag("Application", name="treespec")
        header = block("Header", application, description=_shown(model.note))
        data_fields = [self._target_field(), *self._fields.data_fields()]
        dictionary = block("DataDictionary", *data_fields, numberOfFields=len(data_fields))
        root = {"xmlns": "http://www.dmg.org/PMML-4_4", "version": "4.4"}
        document = block("PMML", header, dictionary, self._top_model(), **root)
        return f'<?xml version="1.0" encoding="UTF-8"?>\n{document}\n'

    def _target_field(self) -> str:
        name, classes = self._target, self._model.classes
        if classes is None:
            return tag("DataField", name=name, optype="continuous", dataType="double")
        values = [tag("Value", value=label) for label in classes]
        data_type = class_type(classes)
        return block("DataField", *values, name=name, optype="categorical", dataType=data_type)

    def _top_model(self) -> str:
        model, function = self._model, self._function
        target = tag("MiningField", name=self._target, usageType="target")
        schema = block("MiningSchema", target, *self._fields.mining_fields())
        if _needs_chain(model, self._names_classes):
            chain = Chain(model.outputs, self._target, self._taken, self._names_classes)
            segments = [*self._score_segments(chain), *chain.last_segments()]
            parts = schema, chain.output(), segmentation("modelChain", segments)
            algorithm = chain.algorithm
            return block("MiningModel", *parts, functionName=function, algorithmName=algorithm)
        output = probability_outputs(model.classes, self._taken) if model.classes else ""
        if model.combine:
            is_vote = model.combine.method == "vote"
            method = "majorityVote" if is_vote else METHODS[model.combine.method]
            trees = segmentation(method, self._trees(0))
            return block("MiningModel", schema, output, trees, functionName=function)
        nodes = tree_nodes(model.tree, self._fields, self._leaf_parts(0), self._fields.guard())
        return block("TreeModel", schema, output, nodes, functionName=function)

    def _score_segments(self, chain: Chain) -> list[str]:
        function = "classification" if chain.is_forest else "regression"
        schema = mining_schema(self._fields.names.values(), self._target)
        segments = []
        for slot, (name, output) in enumerate(chain.score_segments):
            trees = segmentation(chain.method, self._trees(slot))
            model = block("MiningModel", schema, output, trees, functionName=function)
            segments.append(segment(name, model))
        return segments

    def _trees(self, slot: int) -> list[str]:
        """The Segments of the trees that feed one raw score, or of all a forest's trees."""
        model, fields, outputs = self._model, self._fields, self._model.outputs
        assert model.combine is not None
        function = "classification" if self._names_classes else "regression"
        guarded = [name for name, feature in model.features.items() if is_guarded(feature)]

        def tree_segment(name: int | str, nodes: str, inputs: list[str]) -> str:
            schema = mining_schema(inputs, self._target)
            return segment(name, block("TreeModel", schema, nodes, functionName=function))

        segments = []
        for number, tree in enumerate(model.trees, 1):
            first = outputs.first_output(tree.output)
            if tree.output is not None and first != slot:
                continue
            guard, read = (fields.guard(), guarded) if number == 1 else (TRUE, [])
            inputs = [fields.names[name] for name in dict.fromkeys([*read, *tree.features])]
            nodes = tree_nodes(tree, fields, self._leaf_parts(slot - first), guard)
            segments.append(tree_segment(number, nodes, inputs))
        # A Target's rescaleConstant would add the base last, which rounds differently.
        base = model.combine.base[slot] if model.combine.base else 0.0
        if model.combine.base or not segments:
            segments.insert(0, tree_segment(BASE, tag("Node", TRUE, score=base), []))
        return segments

    def _leaf_parts(self, position: int) -> Callable[[Leaf], LeafParts]:
        """``position`` says which of a leaf's scores is wanted."""
        if self._names_classes:
            return self._class_parts
        return partial(self._score_parts, position)

    def _score_parts(self, position: int, leaf: Leaf) -> LeafParts:
        return number_parts(self._model.outputs.scores(leaf)[position], leaf)


def _is_rescaled(model: Model) -> bool:
    """Whether an averaging forest has a ``proba`` that does not add up to exactly 1. Dividing by
    its sum, as engines do, would move last digits that can decide a tie."""
    if model.combine is None or model.combine.method != "mean":
        return False
    leaves = (leaf for tree in model.trees for _, leaf in tree.leaves())
    given = (leaf.proba for leaf in leaves if isinstance(leaf, ClassLeaf) and leaf.proba)
    return any(reduce(add, proba) != 1 for proba in given)


def _needs_chain(model: Model, names_classes: bool) -> bool:
    """Whether the model does more than one of PMML's own ways to combine trees."""
    combine = model.combine
    if combine is None:
        return False
    if model.classes is None:
        return combine != Combine(combine.method)
    if not names_classes or model.outputs.calibration:
        return True
    if combine.method == "vote":
        can_tie = n_tie_breakers(len(model.trees), len(model.classes)) > 0
        return combine.ties != ("earliest" if can_tie else "first")
    return combine.ties != "first"


def _shown(text: str | None) -> str | None:
    """Text that is only shown, so that characters which XML cannot hold may be replaced."""
    return text and UNWRITABLE.sub("\ufffd", text)
