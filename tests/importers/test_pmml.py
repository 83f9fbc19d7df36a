"""PMML written by hand, against a direct reading of the standard's rules."""

import itertools
import math
import random

import pytest

import treespec
from tests.importers.comparing import conditions, reloaded

FIELDS = """
<DataField name="x" optype="continuous" dataType="double">
  <Interval closure="closedOpen" leftMargin="-5" rightMargin="9"/>
  <Value value="-1" property="missing"/></DataField>
<DataField name="z" optype="continuous" dataType="float"/>
<DataField name="k" optype="categorical" dataType="string">
  <Value value="a"/><Value value='b "b"'/><Value value="c"/></DataField>
<DataField name="y" optype="categorical" dataType="string">
  <Value value="no"/><Value value="yes"/></DataField>"""
ORDERINGS = {
    "lessThan": float.__lt__,
    "lessOrEqual": float.__le__,
    "greaterThan": float.__gt__,
    "greaterOrEqual": float.__ge__,
    "equal": float.__eq__,
    "notEqual": float.__ne__,
}


def schema(x="", k='invalidValueTreatment="asIs"'):
    fields = f'<MiningField name="x" {x}/><MiningField name="z"/><MiningField name="k" {k}/>'
    return f'<MiningSchema>{fields}<MiningField name="y" usageType="target"/></MiningSchema>'


def simple(field, operator, value=None):
    value = "" if value is None else f"value='{value}'"
    return f'<SimplePredicate field="{field}" operator="{operator}" {value}/>'


def tree(children, keys='functionName="regression"', inside="", **treatments):
    root = f'<Node score="0"><True/>{children}</Node>'
    return f"<TreeModel {keys}>{schema(**treatments)}{inside}{root}</TreeModel>"


def stump(predicate=None, scores=(1, 2), **options):
    predicate = predicate or simple("x", "lessThan", 3)
    children = '<Node score="{1}">{0}</Node><Node score="{2}"><True/></Node>'
    return tree(children.format(predicate, *scores), **options)


def ensemble(method, members, function="regression", inside=""):
    segments = "".join(
        f'<Segment weight="{weight}"><True/>{member}</Segment>'
        for weight, member in enumerate(members, 1)
    )
    segmentation = f'<Segmentation multipleModelMethod="{method}">{segments}</Segmentation>'
    return f'<MiningModel functionName="{function}">{schema()}{inside}{segmentation}</MiningModel>'


def document(model):
    space = 'xmlns="http://www.dmg.org/PMML-4_4"'
    return f"<PMML {space}><DataDictionary>{FIELDS}</DataDictionary>{model}</PMML>"


@pytest.fixture
def load(tmp_path):
    def run(model, wrap=document, encoding="utf-8"):
        (tmp_path / "model.pmml").write_text(wrap(model), encoding)
        return reloaded(tmp_path / "model.pmml")

    return run


def random_predicate(rng, depth=0):
    """XML, and a function from a row to True, False or None for unknown."""
    if depth < 2 and rng.random() < 0.35:
        operator = rng.choice(["and", "or", "xor", "surrogate"])
        texts, parts = zip(*(random_predicate(rng, depth + 1) for _ in range(2)), strict=True)
        text = (
            f'<CompoundPredicate booleanOperator="{operator}">{"".join(texts)}</CompoundPredicate>'
        )
        return text, lambda row: combined(operator, [part(row) for part in parts])
    field = rng.choice("xzk")
    if rng.random() < 0.15:
        wanted = rng.random() < 0.5
        text = simple(field, "isMissing" if wanted else "isNotMissing")
        return text, lambda row: (row[field] is None) == wanted
    if field == "k":
        wanted = rng.random() < 0.5
        array, members = rng.choice([("a", ["a"]), (r'c "b \"b\""', ["c", 'b "b"'])])
        keys = f'field="k" booleanOperator="{"isIn" if wanted else "isNotIn"}"'
        text = f"<SimpleSetPredicate {keys}><Array>{array}</Array></SimpleSetPredicate>"
        return text, lambda row: row["k"] and (row["k"] in members) == wanted
    operator, value = rng.choice(list(ORDERINGS)), rng.choice([1.0, 2.0])
    return simple(
        field, operator, value
    ), lambda row: row[field] and ORDERINGS[operator](row[field], value)


def combined(operator, answers):
    if operator == "surrogate":
        return next((answer for answer in answers if answer is not None), None)
    if operator != "xor" and (operator == "or") in answers:
        return operator == "or"
    return None if None in answers else sum(answers) == 1 if operator == "xor" else answers[0]


def random_children(rng, scores, depth):
    nodes = []
    for _ in range(rng.randint(1, 2) if depth else 0):
        score, (predicate, answer) = next(scores), random_predicate(rng)
        text, children = random_children(rng, scores, depth - 1)
        keys = f'id="{score}" score="{score}" defaultChild="{score + 1}"'
        nodes.append((f"<Node {keys}>{predicate}{text}</Node>", (score, answer, children)))
    return "".join(text for text, _ in nodes), [node for _, node in nodes]


def walk(score, children, row, strategy):
    for child_score, answer, grandchildren in children:
        if answer(row) is None and strategy == "defaultChild":
            return walk(children[0][0], children[0][2], row, strategy)
        if answer(row) is None and strategy == "lastPrediction":
            break
        if answer(row):
            return walk(child_score, grandchildren, row, strategy)
    return score


@pytest.mark.parametrize("seed", range(45))
def test_random_predicates(load, seed):
    strategy = ["none", "lastPrediction", "defaultChild"][seed % 3]
    text, children = random_children(random.Random(seed), itertools.count(1), depth=2)
    keys = f'missingValueStrategy="{strategy}" noTrueChildStrategy="returnLastPrediction"'
    text = tree(text, f'functionName="regression" {keys}')
    model = load(text.replace('<Node score="0"', '<Node score="0" defaultChild="1"'))
    numbers = [None, 0.5, 1.0, 1.5, 2.0, 2.5]
    for cells in itertools.product(numbers, numbers, [None, "a", 'b "b"', "c", "new"]):
        row = dict(zip("xzk", cells, strict=True))
        assert model.predict(row) == walk(0, children, row, strategy), row


@pytest.mark.parametrize(
    ("treatment", "expected"),
    [
        ("", [2, 2, 1, 2]),
        ('missingValueReplacement="0"', [1, 1, 1, 2]),
        ('invalidValueTreatment="asMissing"', [2, 2, 2, 2]),
        ('invalidValueTreatment="asMissing" missingValueReplacement="0"', [1, 1, 1, 1]),
        ('invalidValueTreatment="asValue" invalidValueReplacement="0"', [2, 2, 1, 1]),
        ('outliers="asExtremeValues" lowValue="0" highValue="2"', [2, 2, 1, 1]),
        ('outliers="asMissingValues" lowValue="0" highValue="99"', [2, 2, 2, 2]),
    ],
)
def test_treatments_of_a_gap_a_marker_and_numbers_out_of_range(load, treatment, expected):
    model = load(stump(x=treatment))
    assert [model.predict({"x": x}) for x in (None, -1, -6, 9)] == expected


@pytest.mark.parametrize("strategy", ["none", "defaultChild"])
def test_missing_values_share_a_branch_and_copy_no_subtree(load, strategy):
    children = ""
    for level in range(30):
        low, high = (simple("xz"[level % 2], op, -level) for op in ("lessThan", "greaterOrEqual"))
        if strategy == "none":
            gap = simple("xz"[level % 2], "isMissing")
            high = f'<CompoundPredicate booleanOperator="or">{high}{gap}</CompoundPredicate>'
        deeper = f'<Node id="on" defaultChild="on" score="0">{high}{children}</Node>'
        children = f'<Node score="{level + 1}">{low}</Node>{deeper}'
    text = tree(children, f'functionName="regression" missingValueStrategy="{strategy}"')
    model = load(text.replace('<Node score="0"', '<Node score="0" defaultChild="on"'))
    assert model.tree.n_leaves == 31
    assert model.predict({"x": None, "z": None}) == 0


def test_null_prediction_is_no_prediction(load):
    model = load(stump(keys='functionName="regression" missingValueStrategy="nullPrediction"'))
    assert [model.predict({"x": x}) for x in (0, 5, None)] == [1, 2, None]


def test_a_listed_value_without_a_branch_gets_a_noted_leaf(load):
    model = load(tree(f'<Node score="1">{simple("k", "equal", "a")}</Node>'))
    assert [model.predict({"k": k}) for k in ("a", "c", "new", None)] == [1, None, None, None]
    assert "no branch" in model.tree.nodes[-1].note


def test_float_fields_round_and_dummies_fold(load):
    assert load(stump(simple("z", "lessThan", 0.7))).predict({"z": 0.69999999}) == 2
    dummy = '<NormDiscrete field="k" value="c"/>'
    dummy = f'<DerivedField name="d" dataType="double">{dummy}</DerivedField>'
    inside = f"<LocalTransformations>{dummy}</LocalTransformations>"
    model = load(stump(simple("d", "greaterThan", 0.5), inside=inside))
    assert conditions(model) == {"k is c", "k is not c or missing"}


@pytest.mark.parametrize(
    ("method", "expected"),
    [("sum", 5), ("average", 2.5), ("weightedSum", 9), ("weightedAverage", 3)],
)
def test_regression_ensembles(load, method, expected):
    members = [stump(), stump(scores=(4, 0))]
    assert load(ensemble(method, members)).predict({"x": 0}) == pytest.approx(expected)
    rescale = '<Targets><Target rescaleFactor="2" rescaleConstant="7"/></Targets>'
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
    output = '<Output><OutputField name="margin"/></Output>'
    last = f"""<RegressionModel functionName="classification" normalizationMethod="{link}">
      <MiningSchema/><RegressionTable intercept="0.5" targetCategory="{first}">
      <NumericPredictor name="margin" coefficient="2"/></RegressionTable>
      <RegressionTable intercept="0" targetCategory="{second}"/></RegressionModel>"""
    margin = ensemble("sum", [stump(), stump()], inside=output)
    model = load(ensemble("modelChain", [margin, last], "classification"))
    assert model.predict_proba({"x": 0})[1] == pytest.approx(share_of_yes)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_other_encodings(load, encoding):
    assert load(stump(), encoding=encoding) == load(stump())


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (f"<NeuralNetwork>{schema()}</NeuralNetwork>", "NeuralNetwork"),
        (ensemble("median", [stump()]), "median"),
        (stump(keys='missingValueStrategy="weightedConfidence"'), "weightedConfidence"),
        (stump(simple("w", "equal", 1)), "'w', which is none of its input fields"),
        (stump(simple("k", "lessThan", "c")), "ordering of the string field 'k'"),
        (stump(inside='<Targets><Target min="0"/></Targets>'), "Target with min"),
        (ensemble("sum", [stump(x='missingValueReplacement="1"')]), "own treatment of 'x'"),
        (
            stump(simple("d", "equal", 1), inside='<DerivedField name="d"><Apply/></DerivedField>'),
            "the Apply that derives 'd'",
        ),
        (stump(simple("x", "lessThan", "three")), "damaged"),
        ("<TreeModel>", "XML is broken: mismatched tag: line"),
        ("", "holds no model"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals(load, model, message):
    with pytest.raises(treespec.TreespecError, match=message):
        load(model)


def test_entities_are_never_expanded(load, tmp_path):
    (tmp_path / "private.txt").write_text("1")
    for entity in ('"1"', f'SYSTEM "{(tmp_path / "private.txt").as_uri()}"'):
        text = f"<!DOCTYPE PMML [<!ENTITY e {entity}>]>{document(stump(inside='&e;'))}"
        with pytest.raises(treespec.TreespecError, match="DOCTYPE"):
            load(text, wrap=str)
