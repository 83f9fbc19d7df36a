import pickle

import joblib
import pytest
import sklearn.base
from sklearn.tree import DecisionTreeClassifier

import treespec
from tests.support.source_models import NUMBERS, applicants


class Marks:
    """Leaves a file behind when it is unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.parametrize("name", ["model.pkl", "model.bin"])
def test_a_pickle_is_not_loaded_unless_trusted(cli, tmp_path, name):
    (tmp_path / name).write_bytes(pickle.dumps(Marks(tmp_path / "mark")))
    done = cli("import", tmp_path / name)
    assert done.code == 2 and "--trust-pickle" in done.err
    assert not (tmp_path / "mark").exists()


@pytest.mark.parametrize("name", ["model.joblib", "model.pkl.gz"])
def test_import_with_names(cli, tmp_path, name):
    rows, targets = applicants()
    source = DecisionTreeClassifier(max_depth=3).fit(rows[NUMBERS].to_numpy(), targets["binary"])
    joblib.dump(source, tmp_path / name, compress=3)
    names = ("--feature-names", 'age, "income, net",debts', "--class-names", "out,in")
    spec = tmp_path / "model.yaml"
    assert (
        cli("import", tmp_path / name, "--trust-pickle", *names, "--target", "y", "-o", spec).code
        == 0
    )
    model = treespec.load(spec)
    assert (list(model.features), model.target) == (["age", "income, net", "debts"], "y")
    array = rows[NUMBERS].to_numpy()
    assert ((model.predict(array) == "in") == (source.predict(array) == "yes")).all()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a whole model file"),
        (b"a,b\n1,2\n", "not a whole model file"),
        (b'{"learner": {"attri', "not a whole model file"),
        (b"[" * 100_000, "not a whole model file"),
        (b'{"learner": {}, "version": [3]}', "damaged or incomplete (it has no entry '"),
        (b'{"learner": {"attributes": null}, "version": [3]}', "the wrong kind of value"),
        (b"tree\nversion=v4\nmax_feature_idx=x\nend of trees", "'x' stands where a number"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"\x1f\x8b\x08", "is compressed"),
        (b'[{"nodeid": 0, "leaf": 1}]', "save_model"),
        (b'{"name": "tree", "tree_info": []}', "save_model"),
        (b"# A model.\ntreespec: 1\ntree: {predict: 1}\n", "already a spec"),
        (b"<html/>", "not PMML"),
        (b"\x80\x04broken", "does not load"),
        (b"\x80\x02c__main__\nprepare_rows\n.", "script or notebook that saved it"),
        (b"\x80\x02cmy_steps\nprepare_rows\n.", "add its folder to PYTHONPATH"),
    ],
    ids=lambda value: str(value[:12]),
)
def test_bad_files_leave_the_output_alone(cli, tmp_path, content, message):
    (tmp_path / "model").write_bytes(content)
    (tmp_path / "old.yaml").write_text("old")
    done = cli("import", tmp_path / "model", "--trust-pickle", "-o", tmp_path / "old.yaml")
    assert done.code == 2 and message in done.err and "model: " in done.err
    assert (tmp_path / "old.yaml").read_text() == "old"


@pytest.mark.parametrize("name", ["model.pkl", "model.pkl.gz"])
@pytest.mark.parametrize(
    ("release", "remedy"), [("1.3.2", "1.3.2.*sklearn2pmml"), ("1.6.9", "scikit-learn==1.6.9")]
)
def test_a_pickle_that_another_release_wrote(release, remedy, name, tmp_path, monkeypatch):
    source = DecisionTreeClassifier().fit([[0], [1]], ["no", "yes"])
    del source.n_outputs_  # Releases differ in their attributes.
    with monkeypatch.context() as patch:
        patch.setattr(sklearn.base, "__version__", release)
        joblib.dump(source, tmp_path / name)
    with pytest.raises(treespec.TreespecError, match=remedy):
        treespec.import_model(tmp_path / name, trust_pickle=True)


def test_a_model_s_text_is_not_repeated_as_a_path():
    with pytest.raises(treespec.TreespecError, match="text, not its file's path") as caught:
        treespec.import_model("tree\nversion=v4\n" * 1000)
    assert len(str(caught.value)) < 300


@pytest.mark.parametrize(("names", "classes"), [("10,20", (10, 20)), ("01,2", ("01", "2"))])
def test_class_names_that_are_whole_numbers_stay_numbers(cli, tmp_path, names, classes):
    (tmp_path / "tree.json").write_text('{"sky": {"blue": "a", "grey": "b"}}')
    done = cli("import", tmp_path / "tree.json", "--class-names", names)
    assert treespec.loads(done.out).classes == classes


@pytest.mark.parametrize(
    "names", ["xy", {"b": "y", "a": "x"}, {"x", "y"}, 2], ids=lambda names: type(names).__name__
)
@pytest.mark.parametrize("option", ["class_names", "feature_names"])
def test_names_must_be_a_list(option, names):
    with pytest.raises(treespec.TreespecError, match=f"{option} is .*Give a list"):
        treespec.import_model({"sky": {"blue": "a", "grey": "b"}}, **{option: names})


def test_a_model_that_was_pickled_among_other_things_is_pointed_out(cli, tmp_path):
    source = DecisionTreeClassifier().fit([[0], [1]], ["no", "yes"])
    for bundle, key in (({"columns": ["x"], "model": source}, "'model'"), ((["x"], source), "1")):
        joblib.dump(bundle, tmp_path / "model.pkl")
        done = cli("import", tmp_path / "model.pkl", "--trust-pickle")
        assert done.code == 2 and f"DecisionTreeClassifier at [{key}]" in done.err
