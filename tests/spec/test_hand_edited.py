"""A spec that has been through an editor loads as the same model."""

import re

import pytest
import yaml

import treespec
from tests.support.paths import ROOT
from tests.support.random_models import KINDS, random_model
from treespec.errors import SpecError

APPROVAL = (ROOT / "examples" / "approval.yaml").read_text()

LAYOUTS = {
    "BOM": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "mixed line ends": lambda text: text.replace("\n", "\r\n", 9),
    "UTF-16": lambda text: text.encode("utf-16"),
    "no last line end": str.rstrip,
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "blank lines": lambda text: text.replace("\n", "\n \n"),
    "comments": lambda text: "# 年龄: x\n" + text.replace("\n", "  # was: 3\n# tree:\n"),
    "document markers": lambda text: f"---\n{text}...\n",
    "indented as a whole": lambda text: re.sub("(?m)^", "  ", text),
    **{
        f"reformatted, {name}": lambda text, style=style: yaml.safe_dump(
            yaml.safe_load(text), sort_keys=False, allow_unicode=True, **style
        )
        for name, style in {"indent 4": {"indent": 4}, "flow": {"default_flow_style": True}}.items()
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout_does_not_matter(layout):
    # PyYAML writes YAML 1.1, and so takes the quotes off text such as '1e3'.
    models = [random_model(1, kind, "reformatted" not in layout, depth=2) for kind in KINDS]
    for text in (APPROVAL, *map(treespec.dumps, models)):
        assert treespec.dumps(treespec.loads(LAYOUTS[layout](text))) == text


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("treespec: 1", "treespec: 1.0"),
        ("age < 21:", "age<21.0:"),
        ("income > 42000:", "income  >  4.2e4 :"),
        ("[2, 31]", "[2.0,31.0,]"),
        ("'yes'", "yes"),
        ("'no'", '"no"'),
        ("true", "True"),
        ("housing is own:", '"housing in [own]":'),
        ("age >= 21 or missing", "else"),
    ],
)
def test_spelling_does_not_matter(old, new):
    assert old in APPROVAL
    assert treespec.dumps(treespec.loads(APPROVAL.replace(old, new))) == APPROVAL


def test_whole_numbers_with_a_point_are_the_same_classes_and_categories():
    spec = """
    treespec: 1
    classes: [0, 3{0}]
    features: {{n: {{type: category, values: [1{1}, 2]}}}}
    tree: {{n is 1{0}: 3{1}, n is 2: 0}}
    """
    texts = {
        treespec.dumps(treespec.loads(spec.format(*e))) for e in [("", ""), (".0", ""), ("", ".0")]
    }
    assert len(texts) == 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("treespec: 1", "```yaml\ntreespec: 1", "line 1: .*Markdown fence"),
        ("    age < 21", "\tage < 21", "line 13: .*a tab"),
        ("target: ", "target:\xa0", "line 2: .*no-break space"),
        ("target: ", "target：", "full-width colon"),
        ("age < 21", "Age < 21", "line 13: .*Did you mean 'age'"),
        ("is own:", "is Own:", "line 10: .*Did you mean 'own'"),
        ("age < 21", "age < 21,5", "line 13: .*is not a condition"),
    ],
)
def test_slips_are_named(old, new, message):
    with pytest.raises(SpecError, match=message):
        treespec.loads(APPROVAL.replace(old, new))


def test_a_weight_of_minus_zero_is_zero():
    text = "treespec: 2\nfeatures: {{}}\ntree: {{predict: 1, weight: {}}}\n"
    assert treespec.loads(text.format("-0.0")) == treespec.loads(text.format("0"))
