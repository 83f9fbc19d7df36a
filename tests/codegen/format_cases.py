"""The conformance suite's cases, for formats that cannot hold every text."""

from dataclasses import replace

import treespec
from tests.codegen.harness import Case
from treespec.model import Model


def writable(cases, is_refused):
    return [without_texts(case, is_refused) for case in cases]


def spec(text):
    return treespec.loads(f"treespec: 2\n{text}\n")


def without_texts(case, is_refused):
    """The case with other texts for the names, values and classes that a format refuses."""
    model = case.model

    def held(value):
        return (
            f"was {value.encode().hex()}" if isinstance(value, str) and is_refused(value) else value
        )

    texts = [*model.features, *(model.classes or ())]
    texts += [value for feature in model.features.values() for value in feature.values]
    if all(held(text) == text for text in texts):
        return case
    features = {
        name: replace(feature, name=held(name), values=tuple(map(held, feature.values)))
        for name, feature in model.features.items()
    }
    labels = {label: held(label) for label in model.classes or ()}
    trees = [tree.renamed(features, labels) for tree in model.trees]
    classes = model.classes and labels.values()
    renamed = Model(trees, features, classes, model.target, model.combine, note=model.note)
    rows = [{held(name): held(value) for name, value in row.items()} for row in case.rows]
    return Case(case.name, renamed, rows, case.with_proba)
