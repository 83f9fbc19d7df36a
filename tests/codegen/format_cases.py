"""The conformance suite's cases, for formats that cannot hold every text."""

from dataclasses import replace

from tests.codegen import suite
from tests.codegen.harness import Case
from treespec.model import Model


def everyday_cases():
    real = [*suite.hand_written(), *suite.trained(), *suite.imported()]
    random = [*suite.randomised(), *suite.format_2()]
    return [*real, *random, *suite.calibrated(), *suite.tied(), *suite.hostile(), suite.guarded()]


def without_texts(case, is_refused):
    """The case with other texts for the names, values and classes that a format refuses."""
    model = case.model

    def held(value):
        return (
            f"was {value.encode().hex()}" if isinstance(value, str) and is_refused(value) else value
        )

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
