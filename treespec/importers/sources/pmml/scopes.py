"""The nested models of a document, and what a field's name means within each."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple
from xml.etree.ElementTree import Element

from treespec.errors import brief
from treespec.importers.errors import SourceError, unsupported
from treespec.importers.sources.pmml.derived import input_name
from treespec.importers.sources.pmml.document import child
from treespec.importers.sources.pmml.inputs import DataField, Treatment, changes_values
from treespec.importers.sources.pmml.schema import described

TESTS = ("SimplePredicate", "SimpleSetPredicate")
PREDICATES = ("True", "False", "CompoundPredicate", *TESTS)
_MOST_NESTED_MODELS = 50


class Lineage(NamedTuple):
    """How a field comes from an input: by ``treatments``, outermost first, and then through the
    DerivedFields ``steps``."""

    input: DataField
    treatments: tuple[Treatment, ...]
    steps: tuple[Element, ...] = ()


class Scope:
    """A model, with the one around it and, for a MiningModel, its Segments' ``members``."""

    def __init__(self, root: Element, model: Element, parent: "Scope | None" = None) -> None:
        self.model, self.parent = model, parent
        self.depth: int = 0 if parent is None else parent.depth + 1
        if self.depth > _MOST_NESTED_MODELS:
            raise unsupported(f"models nested more than {_MOST_NESTED_MODELS} deep", "Nest fewer.")
        self.schema = _by_name(child(model, "MiningSchema").findall("MiningField"))
        self._local = _by_name(model.findall("LocalTransformations/DerivedField"))
        self.inputs: dict[str, DataField]
        self._global: dict[str, Element]
        if parent is None:
            declared = _by_name(root.findall("DataDictionary/DataField"))
            self.inputs = {name: DataField(field) for name, field in declared.items()}
            self._global = _by_name(root.findall("TransformationDictionary/DerivedField"))
        else:
            self.inputs, self._global = parent.inputs, parent._global
        targets = self.names_used_as("predicted", "target")
        if len(targets) > 1:
            raise unsupported("a model with several targets", "Export one model for each target.")
        self.target = targets[0] if targets else None

        self.method: str | None = None
        self.members: list[Scope] = []
        self.weights: list[str] = []
        self.predicates: list[Element] = []
        if model.tag == "MiningModel":
            segmentation = child(model, "Segmentation")
            self.method = segmentation.attrib["multipleModelMethod"]
            child(segmentation, "Segment")
            for segment in segmentation:
                self.predicates.append(predicate_of(segment))
                self.members.append(Scope(root, child(segment, "*[MiningSchema]"), self))
                self.weights.append(segment.get("weight", "1"))
        self.is_conditional = self.method == "selectFirst" or any(
            predicate.tag != "True" for predicate in self.predicates
        )

    @property
    def is_classifier(self) -> bool:
        return self.model.attrib["functionName"] == "classification"

    def names_used_as(self, *usages: str) -> list[str]:
        return [name for name, f in self.schema.items() if f.get("usageType", "active") in usages]

    def outwards(self) -> Iterator["Scope"]:
        """This model, and each one around it."""
        scope: Scope | None = self
        while scope is not None:
            yield scope
            scope = scope.parent

    def trees(self) -> Iterator["Scope"]:
        if self.model.tag == "TreeModel":
            yield self
        for member in self.members:
            yield from member.trees()

    def mining_models(self) -> Iterator["Scope"]:
        if self.members:
            yield self
        for member in self.members:
            yield from member.mining_models()

    def lineage(self, name: str) -> Lineage:
        steps: list[Element] = []
        scope = self
        while not (name in scope.schema and name in self.inputs):
            is_global = name in self._global and name not in scope._local
            if scope.parent and (name in scope.schema or (is_global and not scope._treats_inputs)):
                scope.check_untreated(name)
                scope = scope.parent
                continue
            derived = scope._local.get(name, self._global.get(name))
            if derived is None or derived in steps:
                raise _unknown_field(name)
            steps.append(derived)
            name = input_name(derived)
        return Lineage(self.inputs[name], scope._treatments(name), tuple(reversed(steps)))

    def check_untreated(self, name: str) -> None:
        """Refuse a MiningField that changes a computed value."""
        field = self.schema.get(name)
        if field is not None and (changes_values(field) or "optype" in field.attrib):
            raise unsupported(
                f"a Segment with its own treatment of the computed field {brief(name)}",
                "Treat the input fields instead.",
            )

    @cached_property
    def _treats_inputs(self) -> bool:
        return any(map(changes_values, self.schema.values()))

    def _treatments(self, name: str) -> tuple[Treatment, ...]:
        field, treatments = self.inputs[name], []
        for scope in self.outwards():
            use = scope.schema.get(name)
            if use is None or use.get("usageType", "active") not in ("active", "supplementary"):
                raise _unknown_field(name)
            is_retyped = use.get("optype", field.optype) != field.optype
            if scope.parent is None or is_retyped or changes_values(use):
                treatments.append(field.treatment(use))
        return tuple(reversed(treatments))


def predicate_of(node: Element) -> Element:
    """That of a Node or a Segment."""
    for part in node:
        if part.tag in PREDICATES:
            return part
    raise SourceError(f"{described(node)} has no predicate. Export the model again.")


def _by_name(fields: list[Element]) -> dict[str, Element]:
    named: dict[str, Element] = {}
    for field in fields:
        if named.setdefault(field.attrib["name"], field) is not field:
            raise SourceError(
                f"two {field.tag}s are named {brief(field.attrib['name'])}. Rename or remove one."
            )
    return named


def _unknown_field(name: str) -> SourceError:
    return SourceError(
        f"the model tests {brief(name)}, which is none of its input fields and is not derived "
        "from one. List it in the MiningSchema of each model that uses it."
    )
