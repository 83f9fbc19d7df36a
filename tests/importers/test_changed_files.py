"""Every kind of model file, after git, an editor or a shell has saved it again, or damaged it."""

import json
from functools import cache
from pathlib import Path
from xml.dom import minidom

import pytest

import treespec
from tests.support.fuzzing import fuzz
from tests.support.paths import ROOT, library
from tests.support.source_models import CATEGORIES, applicants

HERE = Path(__file__).parent
STORED = {
    "XGBoost": "fixtures/xgboost-3.4/categories.json",
    "LightGBM": "fixtures/lightgbm-4.7/categories.txt",
    "PMML": "sklearn2pmml/lightgbm-regression-ordinal.pmml",
    "PMML formulas": "sklearn2pmml/steps/clip.pmml",
}
KINDS = [*STORED, "CatBoost", "nested dict", "rules"]
NESTED = {"天气": {"sunny": {"humidity": {"<= 75": "play", "> 75": "stay"}}, "rainy é": "stay"}}


@pytest.fixture(scope="module")
def text_of(tmp_path_factory):
    @cache
    def text(kind):
        if kind in STORED:
            return (HERE / STORED[kind]).read_text("utf-8")
        if kind == "nested dict":
            return json.dumps(NESTED, ensure_ascii=False, indent=1)
        path = tmp_path_factory.mktemp("saved") / "model.json"
        if kind == "rules":
            treespec.rules(ROOT / "examples" / "approval.yaml").save(path)
        else:
            rows, targets = applicants(60, seed=1)
            rows = rows.fillna(dict.fromkeys(CATEGORIES, "unknown"))
            settings = {"depth": 2, "one_hot_max_size": 20, "allow_writing_files": False}
            source = library("catboost").CatBoostClassifier(2, thread_count=1, **settings)
            source.fit(rows, targets["binary"], cat_features=CATEGORIES, silent=True)
            source.save_model(str(path), format="json", pool=rows)
        return path.read_text("utf-8")

    return text


@pytest.fixture
def read(tmp_path):
    def imported(text, encoding="utf-8"):
        (tmp_path / "model").write_bytes(text.encode(encoding))
        return treespec.dumps(treespec.import_model(tmp_path / "model"))

    return imported


def reformatted(text):
    if text.startswith("<"):
        return minidom.parseString(text).toprettyxml()
    if text.startswith("tree"):
        return text.replace("\n", " \n").replace(" \n \n", "\n")
    # JavaScript's tools write 1.0 as 1.
    document = json.loads(text, parse_float=lambda s: float(s) if float(s) % 1 else int(float(s)))
    return json.dumps(document, indent=4)


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_that_was_saved_again_gives_the_same_spec(kind, text_of, read):
    text = text_of(kind)
    spec, windows = read(text), text.replace("\n", "\r\n")
    assert read(windows) == spec
    assert read(windows, "utf-8-sig") == spec
    assert read(windows, "utf-16") == spec  # As PowerShell's > writes it.
    assert read(text.replace("\n", "\r")) == spec
    assert read(text.rstrip()) == read(f"{text}\n\n") == spec
    assert read(reformatted(text)) == spec


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_that_is_cut_short_is_refused(kind, text_of, read):
    text = text_of(kind).rstrip()
    for length in range(len(text) - 1, -1, -(len(text) // 40)):
        with pytest.raises(treespec.TreespecError, match=r"cut short|not a whole|XML is broken"):
            read(text[:length])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "seeds", [range(120), pytest.param(range(120, 2000), marks=pytest.mark.slow)], ids=str
)
def test_a_damaged_file_raises_only_treespec_errors(kind, seeds, text_of, read):
    for spec in set(fuzz(read, [text_of(kind)], seeds)):
        assert treespec.dumps(treespec.loads(spec)) == spec


def test_damaged_rules_in_a_dict_raise_a_treespec_error(text_of):
    with pytest.raises(treespec.TreespecError, match="damaged"):
        treespec.import_model(json.loads(text_of("rules")) | {"rules": [{}]})
