"""PMML's formulas, conditional Segments and chains with links, against JPMML-Evaluator."""

from pathlib import Path

import pandas as pd
import pytest

import treespec
from tests.importers import pmml_writing as w
from tests.importers.comparing import conditions, reloaded
from tests.importers.pmml_comparing import assert_as_jpmml, comparable, tolerance_for, trial_rows
from tests.importers.pmml_writing import apply, node, simple
from tests.support.paths import public

CONVERTED = sorted(Path(__file__).with_name("sklearn2pmml").glob("steps/*.pmml"))
X = '<FieldRef field="x"/>'
PLAIN = {"x": 'optype="continuous" dataType="double">'}


def saved(tmp_path, text):
    (tmp_path / "model.pmml").write_text(text)
    return tmp_path / "model.pmml"


def assert_exact(path, **options):
    return assert_as_jpmml(path, trial_rows(path, reloaded(path)), **options)


@pytest.mark.slow  # test_pmml_recorded.py has JPMML's answers for fewer rows.
@pytest.mark.parametrize("path", CONVERTED, ids=lambda path: path.stem)
def test_pipelines_from_sklearn2pmml(path, tmp_path):
    assert_exact(comparable(path, tmp_path), tolerance=tolerance_for(path))


def norm(keys=""):
    points = [(-1, 3), (0.3, -0.1), (2, 0.7), (5, 2.5)]
    inside = "".join(f'<LinearNorm orig="{orig}" norm="{to}"/>' for orig, to in points)
    return f'<NormContinuous field="x" {keys}>{inside}</NormContinuous>'


BINS = """<Discretize field="x" dataType="double" {}>
<DiscretizeBin binValue="2"><Interval closure="openClosed" rightMargin="0"/></DiscretizeBin>
<DiscretizeBin binValue="0"><Interval closure="openOpen" leftMargin="0.1" rightMargin="3"/>
</DiscretizeBin></Discretize>"""
TABLE = """<MapValues outputColumn="to" dataType="double" {}>
<FieldColumnPair field="x" column="of"/><InlineTable>
<row><of>2</of><to>3</to></row><row><of>0.25</of><to>-1</to></row></InlineTable>
</MapValues>"""
FORMULAS = {
    **{name: apply(name, X) for name in ("ln", "log10", "ln1p", "sqrt", "exp", "expm1", "abs")},
    **{name: apply(name, X) for name in ("floor", "ceil", "round", "isMissing")},
    **{f"x {name} c": apply(name, X, 0.3) for name in ("+", "*", "/", "pow", "min", "threshold")},
    **{f"c {name} x": apply(name, 3, X) for name in ("-", "/", "pow", "max")},
    "square": apply("pow", X, 2),
    "cube": apply("*", X, apply("*", X, X)),
    "falling": apply("*", apply("ln", apply("+", X, 2)), -1.5),
    "whole division": apply("/", apply("floor", X), 2),
    "choice": apply("if", apply("greaterThan", X, 0), apply("ln", X), apply("-", 0, X)),
    "choice alone": apply("if", apply("isIn", X, 1, 2, 3), X),
    "filled": apply("if", apply("isMissing", X), 1.5, X),
    "between": apply("if", apply("and", apply("lessThan", X, 7), apply("notEqual", X, 1)), X, 0),
    "nudged": apply("+", X, apply("+", 1.5e-8, apply("*", 1.5e-5, apply("abs", X)))),
    "at most": apply("if", apply("lessOrEqual", X, 0.7), X, 0.7),
    "norm": norm(),
    "norm, level": norm('outliers="asExtremeValues" mapMissingTo="2"'),
    "norm, missing": norm('outliers="asMissingValues"'),
    "norm, filled": norm('outliers="asMissingValues" mapMissingTo="2"'),
    "bins": BINS.format(""),
    "bins, default": BINS.format('defaultValue="1" mapMissingTo="3"'),
    "table": TABLE.format(""),
    "table, default": TABLE.format('defaultValue="1"'),
}


def formula_document(expression, source="double", result="double"):
    tests = [("isMissing", None), ("lessThan", -0.7), ("equal", 1), ("lessOrEqual", 0.4)]
    tests += [("greaterThan", 2.1)]
    nodes = "".join(node(score, simple("d", *test)) for score, test in enumerate(tests))
    inside = w.derived(expression, f'dataType="{result}" optype="continuous"')
    if source == "treated":
        return w.document(w.tree(nodes + node(9, "<True/>"), inside=inside))
    field = f'optype="continuous" dataType="{source}">'
    return w.document(w.tree(nodes + node(9, "<True/>"), inside=inside), x=field)


@pytest.mark.parametrize("name", FORMULAS)
@pytest.mark.parametrize(
    ("source", "result"),
    [
        pytest.param("double", "double", marks=pytest.mark.slow),
        pytest.param("float", "double", marks=pytest.mark.slow),
        ("treated", "float"),
    ],
)
def test_formulas(name, source, result, tmp_path):
    assert_exact(saved(tmp_path, formula_document(FORMULAS[name], source, result)))


def test_a_formula_folds_into_the_raw_column(tmp_path):
    inside = w.derived(apply("/", apply("-", 4, X), 2))
    text = w.document(w.stump(simple("d", "lessOrEqual", 5), inside=inside), **PLAIN)
    assert {c[:7] for c in conditions(reloaded(saved(tmp_path, text)))} == {"x <= -6", "x > -6."}


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        (apply("+", X, '<FieldRef field="z"/>'), r"derives 'd' from 2 fields \('x', 'z'\)"),
        (apply("sin", X), "the function 'sin' in DerivedField 'd'"),
        (apply("-", apply("exp", X), X), "'-' of two terms that both change"),
        (apply("lessThan", apply("exp", X), X), "'lessThan' of two terms"),
        (apply("again", X), "the function 'again'"),
    ],
)
def test_formulas_that_are_refused(expression, message, tmp_path):
    body = apply("+", apply("again", X), apply("again", X))
    function = f'<DefineFunction name="again"><ParameterField name="x"/>{body}</DefineFunction>'
    model = w.stump(simple("d", "lessThan", 1), inside=w.derived(expression))
    text = w.document(model, f"<TransformationDictionary>{function}</TransformationDictionary>")
    with pytest.raises(treespec.TreespecError, match=message):
        treespec.import_model(saved(tmp_path, text))


def segmented(method, members, predicates, **options):
    text = w.ensemble(method, members, **options)
    for weight, (member, predicate) in enumerate(zip(members, predicates, strict=True), 1):
        opening = f'<Segment weight="{weight}">'
        text = text.replace(f"{opening}<True/>{member}", f"{opening}{predicate}{member}", 1)
    return text


@pytest.mark.parametrize("last", ["<True/>", simple("z", "lessThan", 5)])
@pytest.mark.parametrize("is_nested", [False, True])
@pytest.mark.parametrize("method", ["selectFirst", "sum", "weightedSum"])
def test_conditional_segments(method, is_nested, last, tmp_path):
    members = [w.stump(simple("x", "lessThan", at), (at, 10 * at)) for at in (1, 2, 3)]
    if is_nested:
        inner = [w.stump(scores=(5, 7)), w.stump(simple("z", "greaterThan", 2), (50, 70))]
        members[1] = w.ensemble("average", inner, inside=w.target('rescaleConstant="100"'))
    either = w.compound("or", simple("z", "greaterThan", 1), simple("x", "lessThan", 0))
    text = segmented(method, members, [w.among("k", "a c"), either, last])
    model = assert_exact(saved(tmp_path, w.document(text)))
    assert (model.combine is None) == (method == "selectFirst" and not is_nested)


def test_an_average_over_conditional_segments_is_refused(tmp_path):
    text = segmented("average", [w.stump(), w.stump()], [w.among("k", "a"), "<True/>"])
    with pytest.raises(treespec.TreespecError, match="'average' over Segments with predicates"):
        treespec.import_model(saved(tmp_path, w.document(text)))


@pytest.mark.parametrize("link", ["none", "exp", "logit"])
def test_a_chain_for_numbers(link, tmp_path):
    last = f"""<RegressionModel {w.REGRESSION} normalizationMethod="{link}"><MiningSchema>
      <MiningField name="y" usageType="target"/><MiningField name="raw"/></MiningSchema>
      <RegressionTable intercept="0.5"><NumericPredictor name="raw" coefficient="-0.3"/>
      </RegressionTable></RegressionModel>"""
    margin = w.ensemble("sum", [w.stump(target=False)] * 2, inside=w.output(), target=False)
    assert_exact(saved(tmp_path, w.document(w.ensemble("modelChain", [margin, last]))))


def test_an_output_with_a_link(tmp_path):
    inside = w.output(apply("expm1", apply("*", w.RAW, 0.5)))
    assert_exact(saved(tmp_path, w.document(w.stump(inside=inside))), result="result")


@pytest.mark.slow
def test_public_file_with_norm_continuous():
    path = public("faults/pmml-DecisionTreeXformIris/model.pmml")
    expected = pd.read_csv(path.with_name("expected.csv"))
    assert list(assert_exact(path).predict(path.with_name("input.csv"))) == list(expected.Species)
