"""PMML written by hand, in small pieces."""

FIELDS = {
    "x": """optype="continuous" dataType="double">
      <Interval closure="closedOpen" leftMargin="-5" rightMargin="9"/>
      <Value value="-1" property="missing"/>""",
    "z": 'optype="continuous" dataType="float">',
    "k": """optype="categorical" dataType="string">
      <Value value="a"/><Value value='b "b"'/><Value value="c"/>""",
}
NUMBER_TARGET = 'optype="continuous" dataType="double">'
CLASS_TARGET = 'optype="categorical" dataType="string"><Value value="no"/><Value value="yes"/>'
REGRESSION = 'functionName="regression"'
CLASSIFICATION = 'functionName="classification"'


def document(model, dictionary="", **fields):
    is_classifier = CLASSIFICATION in model
    fields = FIELDS | {"y": CLASS_TARGET if is_classifier else NUMBER_TARGET} | fields
    declared = "".join(f'<DataField name="{name}" {f}</DataField>' for name, f in fields.items())
    return (
        '<PMML xmlns="http://www.dmg.org/PMML-4_4" version="4.4"><Header/>'
        f"<DataDictionary>{declared}</DataDictionary>{dictionary}{model}</PMML>"
    )


def schema(x="", z="", k='invalidValueTreatment="asIs"', target=True):
    uses = {"x": x, "z": z, "k": k} | ({"y": 'usageType="target"'} if target else {})
    fields = "".join(f'<MiningField name="{name}" {keys}/>' for name, keys in uses.items())
    return f"<MiningSchema>{fields}</MiningSchema>"


def simple(field, operator, value=None):
    value = "" if value is None else f"value='{value}'"
    return f'<SimplePredicate field="{field}" operator="{operator}" {value}/>'


def among(field, array, operator="isIn", kind="string"):
    keys = f'field="{field}" booleanOperator="{operator}"'
    return f'<SimpleSetPredicate {keys}><Array type="{kind}">{array}</Array></SimpleSetPredicate>'


def compound(operator, *parts):
    return f'<CompoundPredicate booleanOperator="{operator}">{"".join(parts)}</CompoundPredicate>'


def node(score, predicate, inside="", keys=""):
    return f'<Node score="{score}" {keys}>{predicate}{inside}</Node>'


def tree(children, keys=REGRESSION, inside="", root='score="0"', **treatments):
    top = f"<Node {root}><True/>{children}</Node>"
    return f"<TreeModel {keys}>{schema(**treatments)}{inside}{top}</TreeModel>"


def stump(predicate=None, scores=(1, 2), **options):
    predicate = predicate or simple("x", "lessThan", 3)
    return tree(node(scores[0], predicate) + node(scores[1], "<True/>"), **options)


def ensemble(method, members, keys=REGRESSION, inside="", segmentation="", **treatments):
    segments = "".join(
        f'<Segment weight="{weight}"><True/>{member}</Segment>'
        for weight, member in enumerate(members, 1)
    )
    segments = f'<Segmentation multipleModelMethod="{method}" {segmentation}>{segments}'
    parts = f"{schema(**treatments)}{inside}{segments}</Segmentation>"
    return f"<MiningModel {keys}>{parts}</MiningModel>"


def derived(expression, keys='dataType="double" optype="continuous"', name="d"):
    field = f'<DerivedField name="{name}" {keys}>{expression}</DerivedField>'
    return f"<LocalTransformations>{field}</LocalTransformations>"


def target(keys="", inside=""):
    return f'<Targets><Target field="y" {keys}>{inside}</Target></Targets>'


def apply(function, *arguments):
    """Text stands for itself, and a number for a Constant."""
    parts = [a if isinstance(a, str) else f"<Constant>{a}</Constant>" for a in arguments]
    return f'<Apply function="{function}">{"".join(parts)}</Apply>'


RAW = '<FieldRef field="raw"/>'


def output(*expressions, keys=""):
    """The prediction as ``raw``, then ``result``, ``result1`` and so on."""
    types = 'dataType="double" optype="continuous"'
    fields = "".join(
        f'<OutputField name="result{position or ""}" {types} feature="transformedValue" {keys}>'
        f"{expression}</OutputField>"
        for position, expression in enumerate(expressions)
    )
    return f'<Output><OutputField name="raw" {types}/>{fields}</Output>'


PROBABILITIES = "<Output>{}</Output>".format(
    "".join(
        f'<OutputField name="p({label})" feature="probability" value="{label}" dataType="double"/>'
        for label in ("no", "yes")
    )
)


def chain(link, first, second, scores=(1, 2), intercept=0.5):
    """Two stumps, whose sum ``raw`` a RegressionModel turns into probabilities."""
    last = f"""<RegressionModel {CLASSIFICATION} normalizationMethod="{link}">
      <MiningSchema><MiningField name="y" usageType="target"/><MiningField name="raw"/>
      </MiningSchema>{PROBABILITIES}
      <RegressionTable intercept="{intercept}" targetCategory="{first}">
      <NumericPredictor name="raw" coefficient="2"/></RegressionTable>
      <RegressionTable intercept="0" targetCategory="{second}"/></RegressionModel>"""
    stumps = [stump(scores=scores, target=False)] * 2
    margin = ensemble("sum", stumps, inside=output(), target=False)
    return ensemble("modelChain", [margin, last], CLASSIFICATION)
