"""PMML written by hand: the values that it must give, how its spec reads, and what is refused."""

import math

import pytest

import treespec
from tests.importers.comparing import conditions, reloaded
from tests.importers.pmml_writing import (
    CLASSIFICATION,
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
    schema,
    simple,
    stump,
    target,
    tree,
)

INTEGER = 'optype="continuous" dataType="integer">'
NULL_IF_MISSING = f'{REGRESSION} missingValueStrategy="nullPrediction"'


@pytest.fixture
def load(tmp_path):
    def run(model, wrap=document, encoding="utf-8", **fields):
        (tmp_path / "model.pmml").write_text(wrap(model, **fields), encoding)
        return reloaded(tmp_path / "model.pmml")

    return run


def predictions(model, name, values):
    return [model.predict({name: value}) for value in values]


@pytest.mark.parametrize(
    ("treatment", "expected"),
    [
        ("", [2, 2, None, None]),
        ('invalidValueTreatment="asIs"', [2, 2, 1, 2]),
        ('missingValueReplacement="0"', [1, 1, None, None]),
        ('missingValueTreatment="returnInvalid" invalidValueTreatment="asIs"', [None, None, 1, 2]),
        ('invalidValueTreatment="asMissing"', [2, 2, 2, 2]),
        ('invalidValueTreatment="asMissing" missingValueReplacement="0"', [1, 1, 1, 1]),
        ('invalidValueTreatment="asValue" invalidValueReplacement="0"', [2, 2, 1, 1]),
    ],
)
def test_treatments_of_a_missing_value_a_marker_and_numbers_out_of_range(load, treatment, expected):
    assert predictions(load(stump(x=treatment)), "x", (None, -1, -6, 9)) == expected


def test_an_invalid_value_counts_only_where_the_path_reads_it(load):
    deeper = node(2, simple("k", "equal", "a")) + node(3, "<True/>")
    model = load(tree(node(1, simple("x", "lessThan", 3)) + node(0, "<True/>", deeper), k=""))
    assert [model.predict({"x": x, "k": "new"}) for x in (0, 5)] == [1, None]
    assert model.predict({"x": 5, "k": None}) == 3


def test_the_domain_of_a_field_that_every_row_reads_is_said_once(load):
    z = """optype="continuous" dataType="float">
      <Interval closure="closedClosed" leftMargin="0.5" rightMargin="8"/>"""
    stumps = [stump(simple("z", "lessThan", 0.7)), stump(simple("k", "equal", "a"))]
    model = load(ensemble("sum", stumps, k=""), z=z)
    assert (model.features["z"].type, model.features["z"].range) == ("float32", (0.5, 8))
    assert model.features["k"].listed_only
    assert [t.n_leaves for t in model.trees] == [2, 2]


@pytest.mark.parametrize("strategy", ["none", "defaultChild"])
def test_missing_values_share_a_branch_and_copy_no_subtree(load, strategy):
    children = ""
    for level in range(30):
        low, high = (simple("xz"[level % 2], op, -level) for op in ("lessThan", "greaterOrEqual"))
        if strategy == "none":
            high = compound("or", high, simple("xz"[level % 2], "isMissing"))
        deeper = node(0, high, children, 'id="on" defaultChild="on"')
        children = node(level + 1, low) + deeper
    keys = f'{REGRESSION} missingValueStrategy="{strategy}"'
    model = load(tree(children, keys, root='defaultChild="on"', x='invalidValueTreatment="asIs"'))
    assert model.tree.n_leaves == 31
    assert model.predict({"x": None, "z": None}) == 0


def test_null_prediction_is_no_prediction(load):
    assert predictions(load(stump(keys=NULL_IF_MISSING)), "x", (0, 5, None)) == [1, 2, None]


def test_a_value_without_a_branch_gets_no_prediction(load):
    model = load(tree(node(1, simple("k", "equal", "a"))))
    assert predictions(model, "k", ("a", "c", "new", None)) == [1, None, None, None]
    model = load(tree(node(1, simple("x", "lessThan", 5)) + node(2, simple("x", "greaterThan", 5))))
    assert predictions(model, "x", (4, 5, 6)) == [1, None, 2]


def test_a_default_stands_in_for_no_result_but_not_for_an_error(load):
    inside = target('rescaleFactor="2"', '<TargetValue defaultValue="7"/>')
    model = load(stump(keys=NULL_IF_MISSING, inside=inside))
    assert predictions(model, "x", (0, None, 99)) == [2, 14, None]


def test_an_output_transforms_the_result(load):
    assert load(stump(scores=(-1, 2), inside=output(apply("+", RAW, 20)))).predict({"x": 1}) == 19
    not_final = output(apply("exp", RAW), keys='isFinalResult="false"')
    assert load(stump(inside=not_final)) == load(stump())


def test_harmless_elements_are_passed_over_anywhere(load):
    extension = '<Extension name="remark"><Node/><DerivedField/><Anything at="all"/></Extension>'
    parts = (simple("d", "lessThan", 3), simple("k", "equal", "a"))
    inside = derived('<FieldRef field="x"/>') + target('rescaleFactor="2"')
    plain = ensemble("sum", [stump(compound("and", *parts), inside=inside)])
    busy = plain.replace("<Segmentation", "<ModelStats><Counts/></ModelStats><Segmentation")
    for tag in [
        "MiningSchema",
        "Node",
        "CompoundPredicate",
        "DerivedField",
        "Target",
        "Segment",
        "Segmentation",
    ]:
        busy = busy.replace(f"</{tag}>", f"{extension}</{tag}>")
    unused = '<DerivedField name="unused"><Lag field="x"/></DerivedField></LocalTransformations>'
    assert load(busy.replace("</LocalTransformations>", unused)) == load(plain)


def test_a_no_break_space_does_not_part_values(load):
    model = load(stump(among("k", "New\xa0York c")))
    assert predictions(model, "k", ("New\xa0York", "New", "c")) == [1, 2, 1]


def test_a_value_marked_invalid(load):
    x = 'optype="continuous" dataType="double"><Value value="1" property="invalid"/>'
    assert predictions(load(stump(), x=x), "x", (0, 1, 2)) == [1, None, 1]
    assert load(stump(x='invalidValueTreatment="asMissing"'), x=x).predict({"x": 1}) == 2


def test_ordinals_are_in_their_listed_order(load):
    x = 'optype="ordinal" dataType="integer"><Value value="3"/><Value value="2"/><Value value="1"/>'
    model = load(stump(simple("x", "lessOrEqual", 2)), x=x)
    assert predictions(model, "x", (3, 2, 1, 0)) == [1, 1, 2, None]


def test_a_float_is_rounded_before_its_interval_is_checked(load):
    z = 'optype="continuous" dataType="float"><Interval closure="openClosed" rightMargin="0.1"/>'
    model = load(stump(simple("z", "lessThan", 3), z='invalidValueTreatment="asMissing"'), z=z)
    assert predictions(model, "z", (0.09999999, 0.1)) == [1, 2]


def test_a_fraction_in_an_integer_field(load):
    text = stump(x='invalidValueTreatment="asMissing" missingValueReplacement="9"')
    bounded = INTEGER + '<Interval closure="closedClosed" leftMargin="0" rightMargin="9"/>'
    assert predictions(load(text, x=bounded), "x", (1, 1.5, 2, -1)) == [1, 2, 1, 2]
    with pytest.raises(treespec.TreespecError, match="integer field 'x', which replaces every"):
        load(text, x=INTEGER)


def test_float_fields_round_and_dummies_fold(load):
    assert load(stump(simple("z", "lessThan", 0.7))).predict({"z": 0.69999999}) == 2
    inside = derived('<NormDiscrete field="k" value="c"/>')
    model = load(stump(simple("d", "greaterThan", 0.5), inside=inside))
    assert conditions(model) == {"k is c", "k is not c or missing"}


@pytest.mark.parametrize(
    ("method", "expected"),
    [("sum", 5), ("average", 2.5), ("weightedSum", 9), ("weightedAverage", 3)],
)
def test_regression_ensembles(load, method, expected):
    members = [stump(), stump(scores=(4, 0))]
    assert load(ensemble(method, members)).predict({"x": 0}) == pytest.approx(expected)
    rescale = target('rescaleFactor="2" rescaleConstant="7"')
    found = load(ensemble(method, members, inside=rescale)).predict({"x": 0})
    assert found == pytest.approx(2 * expected + 7)


@pytest.mark.parametrize(
    ("link", "first", "second", "share_of_yes"),
    [
        ("logit", "yes", "no", 1 / (1 + math.exp(-4.5))),
        ("logit", "no", "yes", 1 / (1 + math.exp(4.5))),
        ("softmax", "yes", "no", 1 / (1 + math.exp(-4.5))),
    ],
)
def test_boosted_classifier_chain(load, link, first, second, share_of_yes):
    model = load(chain(link, first, second))
    found = model.predict_proba({"x": 0})[model.classes.index("yes")]
    assert found == pytest.approx(share_of_yes)


def voters(count):
    pair = [stump(scores=s, keys=CLASSIFICATION, root="") for s in (("yes", "no"), ("no", "yes"))]
    return (pair * count)[:count]


def test_a_tied_vote_goes_to_the_class_with_the_earliest_vote(load):
    model = load(ensemble("majorityVote", voters(500), CLASSIFICATION))
    assert predictions(model, "x", (0, 5)) == ["yes", "no"]
    assert list(model.predict_proba({"x": 0})) == [0.5, 0.5]
    assert (model.combine.method, model.combine.ties) == ("vote", "earliest")
    assert load(ensemble("majorityVote", voters(3), CLASSIFICATION)).combine.ties == "first"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_other_encodings(load, encoding):
    assert load(stump(), encoding=encoding) == load(stump())


@pytest.mark.parametrize("encoding", ["GBK", "no-such-thing"])
def test_an_encoding_that_is_not_read_is_named(load, encoding):
    with pytest.raises(treespec.TreespecError, match="Save it as UTF-8"):
        load(f'<?xml version="1.0" encoding="{encoding}"?>{document(stump())}', wrap=str)


def test_a_vote_has_no_prediction_where_one_tree_has_none(load):
    children = node("yes", simple("x", "lessThan", 3)) + node("no", simple("x", "greaterThan", 3))
    trees = [tree(children, CLASSIFICATION, root=""), *voters(2)]
    model = load(ensemble("majorityVote", trees, CLASSIFICATION))
    assert predictions(model, "x", (0, 5, None)) == ["yes", "no", None]


def test_a_tree_as_r_and_knime_write_one(load):
    def counted(label, predicate, no, yes, inside=""):
        entries = (
            f'<ScoreDistribution value="{value}" recordCount="{count}" confidence="0.5"/>'
            for value, count in (("no", no), ("yes", yes))
        )
        return node(label, predicate, "".join(entries) + inside, f'recordCount="{no + yes}"')

    by_size = counted("no", simple("x", "lessOrEqual", 3), 4, 0)
    by_size += counted("yes", simple("x", "greaterThan", 3), 1, 3)
    children = counted("no", simple("k", "equal", "a"), 5, 3, by_size)
    children += counted("yes", simple("k", "equal", "c"), 0, 2)
    keys = 'splitCharacteristic="multiSplit" missingValueStrategy="lastPrediction"'
    text = document(tree(children, f"{CLASSIFICATION} {keys}", root='score="no"'))
    location = 'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:schemaLocation="a b"'
    text = text.replace('4_4" version="4.4"', f'4_2" version="4.2" {location}')
    model = load(text.replace('usageType="target"', 'usageType="predicted"'), wrap=str)
    rows = [("a", 0), ("a", 5), ("a", None), ("c", 0), ('b "b"', 0)]
    assert [model.predict({"k": k, "x": x}) for k, x in rows] == ["no", "yes", "no", "yes", None]
    assert list(model.predict_proba({"k": "a", "x": None})) == [5 / 8, 3 / 8]


def test_each_segment_with_a_predicate_adds_only_to_its_own_rows(load):
    members = [among("k", "a") + stump(), simple("z", "lessThan", 0) + stump(scores=(10, 20))]
    text = ensemble("sum", members).replace("<True/><Simple", "<Simple")
    rows = [{"x": 0, "k": k, "z": z} for k in "ac" for z in (-1, 1)]
    assert list(map(load(text).predict, rows)) == [11, 1, 10, None]
    first = load(text.replace('"sum"', '"selectFirst"'))
    assert list(map(first.predict, rows)) == [1, 1, 10, None]


def nested_ensembles(depth):
    return stump() if depth == 0 else ensemble("sum", [nested_ensembles(depth - 1)])


D_IS_ONE = simple("d", "equal", 1)
ABSTAINING = [stump(keys=NULL_IF_MISSING)]
REFUSALS = {
    "the NeuralNetwork in the PMML": f"<NeuralNetwork>{schema()}</NeuralNetwork>",
    "multipleModelMethod='median'": ensemble("median", [stump()]),
    "'weightedConfidence'": stump(keys=f'{REGRESSION} missingValueStrategy="weightedConfidence"'),
    "isScorable='false'": stump(keys=f'{REGRESSION} isScorable="false"'),
    "attribute 'x-leafCap' of the TreeModel": stump(keys=f'{REGRESSION} x-leafCap="1"'),
    "outliers='asZero' in MiningField 'x'": stump(x='outliers="asZero"'),
    "the Regression in the Node": tree(node(1, "<True/>", "<Regression/>")),
    "the Surprise in the TreeModel": stump(inside="<Surprise/>"),
    "the VariableWeight in": ensemble("sum", ['<VariableWeight field="x"/>' + stump()]),
    "the Segment has too many parts": ensemble("sum", [D_IS_ONE + stump()]),
    "too many parts": tree(node(1, "<True/><False/>")),
    "'w', which is none of its input fields": stump(simple("w", "equal", 1)),
    "'d', which is none of its": stump(D_IS_ONE, inside=derived('<FieldRef field="d"/>')),
    "ordering of the categorical string field 'k'": stump(simple("k", "lessThan", "c")),
    "the Apply that derives 'd'": stump(D_IS_ONE, inside=derived(apply("+", 1, 2))),
    "cast from double to integer": stump(
        D_IS_ONE, inside=derived('<FieldRef field="x"/>', 'dataType="integer"')
    ),
    "MiningModel's Target with min": ensemble("sum", [stump()], inside=target('min="0"')),
    "the Target in a model whose target is 'y'": stump(inside="<Targets><Target/></Targets>"),
    "default in a MiningModel's Target": ensemble(
        "sum", ABSTAINING, inside=target(inside='<TargetValue defaultValue="7"/>')
    ),
    "skipSegment": ensemble(
        "sum", ABSTAINING, segmentation='missingPredictionTreatment="skipSegment"'
    ),
    "OutputField 'result', .* uses ln": stump(inside=output(apply("ln", RAW))),
    "both OutputField 'result' and": stump(inside=output(apply("+", RAW, 1), apply("*", RAW, 2))),
    "transforms a classifier's result": stump(keys=CLASSIFICATION, inside=output(RAW)),
    "normalizationMethod='probit'": chain("probit", "yes", "no"),
    "nested more than 50 deep": nested_ensembles(60),
    "open quote": stump(among("k", 'a "b')),
    "'three' stands where a value of type double": stump(simple("x", "lessThan", "three")),
    "SimplePredicate lacks its field": stump('<SimplePredicate operator="isMissing"/>'),
    "XML is broken: mismatched tag: line": "<TreeModel>",
    "holds no model": "",
    "SimplePredicate lacks its value": stump(simple("x", "lessThan")),
    "the CategoricalPredictor in": chain("logit", "yes", "no").replace("Numeric", "Categorical"),
    "not counts or probabilities": tree(
        node("no", "<True/>", '<ScoreDistribution value="no" probability="-1"/>'), CLASSIFICATION
    ),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusals(load, message):
    with pytest.raises(treespec.TreespecError, match=message):
        load(REFUSALS[message])


def test_entities_are_never_expanded(load, tmp_path):
    (tmp_path / "private.txt").write_text("1")
    for entity in ('"1"', f'SYSTEM "{(tmp_path / "private.txt").as_uri()}"'):
        text = f"<!DOCTYPE PMML [<!ENTITY e {entity}>]>{document(stump(inside='&e;'))}"
        with pytest.raises(treespec.TreespecError, match="DOCTYPE"):
            load(text, wrap=str)
