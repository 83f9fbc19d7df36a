"""PMML from other programs, by hand and at random, against JPMML-Evaluator on edge rows."""

import itertools
import random
from pathlib import Path

import pandas as pd
import pytest

import treespec
from tests.importers.comparing import reloaded
from tests.importers.pmml_comparing import assert_as_jpmml, edge_rows
from tests.importers.pmml_writing import (
    CLASSIFICATION,
    PROBABILITIES,
    RAW,
    REGRESSION,
    among,
    apply,
    chain,
    compound,
    derived,
    document,
    ensemble,
    node,
    output,
    simple,
    stump,
    target,
    tree,
)
from tests.support import jpmml
from tests.support.paths import public

CONVERTED = sorted(Path(__file__).with_name("sklearn2pmml").glob("*.pmml"))


@pytest.fixture
def written(tmp_path):
    def write(model, **fields):
        (tmp_path / "model.pmml").write_text(document(model, **fields), "utf-8")
        return tmp_path / "model.pmml"

    return write


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        "models/pmml/knime-DecisionTreeAudit/model.pmml",
        "models/pmml/rpart-DecisionTreeAudit/model.pmml",
        "models/pmml/rpart-DecisionTreeAuto/model.pmml",
        "models/pmml/sklearn-DecisionTreeAudit/model.pmml",
        "models/pmml/sklearn-GradientBoostingAuto/model.pmml",
        "faults/pmml-LightGBMIris/model.pmml",
        "faults/extension-in-schema.pmml",
        "faults/number-without-branch.pmml",
        "faults/output-transform.pmml",
    ],
)
def test_public_files(name):
    assert_as_jpmml(public(name), result="result" if "output" in name else None, count=500)


@pytest.mark.slow
def test_a_public_forest_that_votes():
    path = public("models/pmml/r-randomforest-RandomForestIris/model.pmml")
    rows = edge_rows(path, reloaded(path), 500)
    assert_as_jpmml(path, rows.dropna().reset_index(drop=True))
    # JPMML votes on without the trees that meet a missing value; the spec has no class then.
    ours, theirs = pd.Series(reloaded(path).predict(rows)), jpmml.evaluate(path, rows)["Species"]
    assert (ours == theirs)[ours.notna()].all()


def test_lightgbm_gives_its_expected_file():
    folder = public("faults/pmml-LightGBMIris")
    model, expected = reloaded(folder / "model.pmml"), pd.read_csv(folder / "expected.csv")
    assert list(model.predict(folder / "input.csv")) == list(expected["Species"])
    probabilities = expected.filter(like="probability").to_numpy()
    assert model.predict_proba(folder / "input.csv") == pytest.approx(probabilities)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("fraction-in-integer-field.pmml", "invalidValueTreatment of the integer field 'x'"),
        ("pmml-SelectFirstAuto/model.pmml", "CategoricalPredictor.*Export a TreeModel"),
    ],
)
def test_public_files_that_are_refused(name, message):
    with pytest.raises(treespec.TreespecError, match=message):
        treespec.import_model(public(f"faults/{name}"))


@pytest.mark.slow  # test_pmml_recorded.py has JPMML's answers for fewer rows.
@pytest.mark.parametrize("path", CONVERTED, ids=lambda path: path.stem)
def test_files_from_sklearn2pmml(path):
    assert_as_jpmml(path, count=200, tolerance=1e-5 if "xgboost" in path.stem else 1e-9)


def test_probabilities_in_record_counts_are_not_taken_for_rows():
    model = reloaded(CONVERTED[0].with_name("tree-binary-numbers.pmml"))
    assert {leaf.n_rows for _, leaf in model.tree.leaves()} == {None}


def field(optype, data_type, *values, inside="", **marked):
    entries = [(value, "valid") for value in values] + [(v, kind) for kind, v in marked.items()]
    listed = "".join(f"<Value value='{value}' property='{kind}'/>" for value, kind in entries)
    return f'optype="{optype}" dataType="{data_type}">{inside}{listed}'


def interval(low, high, closure="closedClosed"):
    return f'<Interval closure="{closure}" leftMargin="{low}" rightMargin="{high}"/>'


def class_leaf(label, predicate, no, yes, key="recordCount"):
    required = "" if key == "recordCount" else 'recordCount="1"'
    entries = (
        f'<ScoreDistribution value="{value}" {key}="{number}" {required}/>'
        for value, number in (("yes", yes), ("no", no))
    )
    return node(label, predicate, "".join(entries))


def class_tree(*children, keys="", inside=PROBABILITIES):
    return tree("".join(children), f"{CLASSIFICATION} {keys}", inside, root="")


def lookup(keys=""):
    rows = "<row><in>a</in><out>1</out></row><row><in>new</in><out>5</out></row>"
    parts = f'<FieldColumnPair field="k" column="in"/><InlineTable>{rows}</InlineTable>'
    return derived(f'<MapValues outputColumn="out" {keys}>{parts}</MapValues>')


LOW, HIGH = simple("x", "lessThan", 3), simple("x", "greaterThan", 4)
D_IS_LOW = simple("d", "lessOrEqual", 0.5)
NULL_IF_MISSING = f'{REGRESSION} missingValueStrategy="nullPrediction"'
PRIORS = "".join(f'<TargetValue value="{c}" priorProbability="0.3"/>' for c in ("yes", "no"))
VOTERS = [
    stump(simple(name, "lessThan", cut), labels, keys=CLASSIFICATION, root="")
    for name, cut in (("x", 1), ("z", 2), ("x", 3))
    for labels in (("yes", "maybe"), ("no", "yes"))
]
# Each is a model, and the fields that differ from the usual ones.
BY_HAND = {
    "spaces in an array": (stump(among("k", 'a\xa0b c\u2003d\n"e f"g "\\"" h\\')), {}),
    "float halfway": (stump(simple("z", "lessOrEqual", "1.0000000596046448")), {}),
    "float halfway below": (stump(simple("z", "lessOrEqual", "1.0000001788139343")), {}),
    "ordinal numbers": (
        stump(simple("x", "lessThan", 1)),
        {"x": field("ordinal", "integer", 3, 2, 1)},
    ),
    "ordinal text": (
        stump(simple("k", "greaterThan", "low")),
        {"k": field("ordinal", "string", "low", "mid", "high")},
    ),
    "boolean": (stump(simple("x", "equal", "1")), {"x": field("categorical", "boolean")}),
    "boolean as number": (
        stump(simple("x", "lessThan", 0.5)),
        {"x": field("categorical", "boolean")},
    ),
    "text that is only missing": (
        stump(simple("k", "isMissing")),
        {"k": field("categorical", "string")},
    ),
    "whole numbers": (
        stump(x='invalidValueTreatment="asValue" invalidValueReplacement="0"'),
        {"x": field("continuous", "integer", inside=interval(0, 6, "openOpen"), missing=5)},
    ),
    "lookup": (stump(simple("d", "lessThan", 2), inside=lookup(), keys=NULL_IF_MISSING), {}),
    "lookup with defaults": (
        stump(simple("d", "lessThan", 2), inside=lookup('defaultValue="3" mapMissingTo="0"')),
        {},
    ),
    "dummy of a float": (
        stump(D_IS_LOW, inside=derived('<NormDiscrete field="z" value=".1"/>')),
        {},
    ),
    "dummy of a number": (
        stump(D_IS_LOW, inside=derived('<NormDiscrete field="x" value="2" mapMissingTo="0"/>')),
        {},
    ),
    "filling after rounding": (
        stump(
            simple("d", "lessOrEqual", 0.1),
            inside=derived('<FieldRef field="z" mapMissingTo="0.1"/>'),
        ),
        {},
    ),
    "cast to float": (
        stump(
            simple("d", "lessOrEqual", 0.1),
            inside=derived('<FieldRef field="x"/>', 'dataType="float" optype="continuous"'),
        ),
        {},
    ),
    "cast to text": (
        stump(
            simple("d", "equal", 2),
            inside=derived('<FieldRef field="x"/>', 'dataType="string" optype="categorical"'),
        ),
        {"x": field("categorical", "integer", 1, 2)},
    ),
    "limits and rounding": (
        tree(
            node(-9, LOW) + node(9, HIGH) + node(1.25, "<True/>"),
            inside=target('min="-1.25" max="2.1" rescaleFactor="2" castInteger="round"'),
        ),
        {},
    ),
    "default": (
        tree(node(1, LOW), inside=target('max="5"', '<TargetValue defaultValue="7"/>')),
        {},
    ),
    "a member's limit": (ensemble("average", [stump(inside=target('max="1.5"')), stump()]), {}),
    "a member's treatment": (
        ensemble(
            "sum",
            [stump(x='missingValueReplacement="1"'), stump(scores=(10, 20))],
            x='invalidValueTreatment="asIs"',
        ),
        {},
    ),
    "same name in two members": (
        ensemble(
            "sum",
            [stump(D_IS_LOW, inside=derived(f'<FieldRef field="{name}"/>')) for name in "xz"],
        ),
        {},
    ),
    "a member without a result": (ensemble("sum", [stump(), tree(node(1, LOW))]), {}),
    "counts": (
        class_tree(
            class_leaf("no", LOW, 1, 3), class_leaf("no", HIGH, 0, 0), node("yes", "<True/>")
        ),
        {},
    ),
    "probabilities": (class_tree(class_leaf("no", LOW, 0.2, 0.3, "probability")), {}),
    "priors": (
        class_tree(class_leaf("no", LOW, 3, 1), inside=PROBABILITIES + target(inside=PRIORS)),
        {},
    ),
    "tied average": (
        ensemble(
            "average",
            [class_tree(class_leaf("no", LOW, 1, 1), class_leaf("no", HIGH, 2, 1), inside="")] * 2,
            CLASSIFICATION,
            PROBABILITIES,
        ),
        {},
    ),
    "tied votes": (
        ensemble("majorityVote", VOTERS, CLASSIFICATION, PROBABILITIES),
        {"y": field("categorical", "string", "no", "maybe", "yes")},
    ),
    "tied votes of 504 trees": (
        ensemble("majorityVote", VOTERS[::-1] * 84, CLASSIFICATION, PROBABILITIES),
        {"y": field("categorical", "string", "no", "maybe", "yes")},
    ),
    **{
        f"tied {link} for {first}": (chain(link, first, second, (0, 1), intercept=0), {})
        for link in ("logit", "softmax")
        for first, second in itertools.permutations(["no", "yes"])
    },
}


@pytest.mark.parametrize("name", BY_HAND)
def test_by_hand(written, name):
    model, fields = BY_HAND[name]
    assert_as_jpmml(written(model, **fields), count=100)


@pytest.mark.parametrize("is_ensemble", [False, True])
def test_transformed_output(written, is_ensemble):
    first = apply("/", apply("-", 3, RAW), 4)
    second = apply("-", apply("*", 2.5, '<FieldRef field="result"/>'), 1)
    inside = output(first, second) + target('rescaleConstant="5"')
    model = ensemble("sum", [stump()] * 2, inside=inside) if is_ensemble else stump(inside=inside)
    assert_as_jpmml(written(model), result="result1", count=30)


def random_number_field(rng, data_type):
    domains = [
        "",
        interval(0.1, 2.7),
        interval(0.1, 1, "openOpen") + interval(1.3, 2, "closedOpen"),
    ]
    marked = rng.choice([{}, {}, {"missing": 1}, {"invalid": 0.7}, {"missing": -9, "invalid": 2}])
    if rng.random() < 0.15:
        return field("continuous", data_type, 0.1, 1.3, 3, **marked)
    return field("continuous", data_type, inside=rng.choice(domains), **marked)


def random_treatment(rng, values):
    invalid = rng.choice(["returnInvalid", "asIs", "asMissing", "asValue"])
    keys = f'invalidValueTreatment="{invalid}" '
    if invalid == "asValue":
        keys += f'invalidValueReplacement="{rng.choice(values)}" '
    replacement = f'missingValueReplacement="{rng.choice(values)}" '
    keys += rng.choice(["", "", replacement, 'missingValueTreatment="returnInvalid" '])
    if not isinstance(values[0], str) and rng.random() < 0.4:
        outliers = rng.choice(["asMissingValues", "asExtremeValues"])
        keys += f'outliers="{outliers}" lowValue="0.7" highValue="1.9"'
    return keys


def random_predicate(rng, depth=0):
    if depth < 2 and rng.random() < 0.3:
        parts = [random_predicate(rng, depth + 1) for _ in range(rng.randint(2, 3))]
        return compound(rng.choice(["and", "or", "xor", "surrogate"]), *parts)
    name, kind = rng.choice("xzk"), rng.random()
    if kind < 0.15:
        return simple(name, rng.choice(["isMissing", "isNotMissing"]))
    membership = rng.choice(["isIn", "isNotIn"])
    if name == "k":
        return among("k", rng.choice(["a", "b c", "c other"]), membership)
    if kind < 0.25:
        return among(name, "0.7 2", membership, "real")
    operators = ["lessThan", "lessOrEqual", "greaterThan", "greaterOrEqual", "equal", "notEqual"]
    return simple(name, rng.choice(operators), rng.choice([0.7, 1.3, 2]))


def random_children(rng, ids, depth):
    """The first child's id follows its parent's, which names it as the default."""
    nodes = ""
    for position in range(rng.randint(1, 3) if depth else 0):
        own = next(ids)
        predicate = "<True/>" if position == 2 else random_predicate(rng)
        keys = f'id="{own}" defaultChild="{own + 1}"'
        nodes += node(own, predicate, random_children(rng, ids, depth - 1), keys)
    return nodes


def random_model(rng):
    def treatments():
        numbers = {name: random_treatment(rng, [0.7, 1.5, 5]) for name in "xz"}
        return numbers | {"k": random_treatment(rng, ["a", "other"])}

    def random_tree(**options):
        missing = rng.choice(["none", "lastPrediction", "nullPrediction", "defaultChild"])
        no_child = rng.choice(["returnLastPrediction", "returnNullPrediction"])
        keys = f'{REGRESSION} missingValueStrategy="{missing}" noTrueChildStrategy="{no_child}"'
        children = random_children(rng, itertools.count(1), depth=2)
        children += node(99, "<True/>", keys='id="last"') if rng.random() < 0.7 else ""
        inside = target(inside='<TargetValue defaultValue="-7"/>') if rng.random() < 0.2 else ""
        return tree(children, keys, inside, 'id="0" score="0" defaultChild="1"', **options)

    marked = rng.choice([{}, {"missing": "none"}, {"invalid": "other"}])
    fields = {
        "x": random_number_field(rng, "double"),
        "z": random_number_field(rng, "float"),
        "k": field("categorical", "string", *rng.choice(["", "abc"]), **marked),
    }
    if rng.random() < 0.7:
        return random_tree(**treatments()), fields
    return ensemble("sum", [random_tree(), random_tree(**treatments())], **treatments()), fields


MORE_SEEDS = [pytest.param(seed, marks=pytest.mark.slow) for seed in range(20, 100)]


@pytest.mark.parametrize("seed", [*range(20), 133, 330, *MORE_SEEDS])
def test_random_predicates_domains_and_treatments(written, seed):
    model, fields = random_model(random.Random(seed))
    assert_as_jpmml(written(model, **fields), count=150, may_all_fail=True)
