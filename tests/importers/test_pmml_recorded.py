"""sklearn2pmml's files against JPMML-Evaluator's stored answers, which needs no Java.

To store them again: python -m tests.importers.test_pmml_recorded
"""

import json
import tempfile
from functools import cache
from pathlib import Path

import pandas as pd
import pytest

from tests.importers.comparing import reloaded
from tests.importers.pmml_comparing import assert_agrees, comparable, tolerance_for, trial_rows
from tests.support import jpmml

FOLDER = Path(__file__).with_name("sklearn2pmml")
ANSWERS = FOLDER / "jpmml_answers.jsonl"
CONVERTED = sorted(FOLDER.rglob("*.pmml"))
N_ROWS = 20


@cache
def stored():
    return {case["name"]: case for case in map(json.loads, ANSWERS.read_text().splitlines())}


@pytest.mark.parametrize("path", CONVERTED, ids=lambda path: path.stem)
def test_the_spec_answers_as_jpmml_did(path, tmp_path):
    model, case = reloaded(comparable(path, tmp_path)), stored()[path.stem]
    rows, answers = (pd.DataFrame(case[key], dtype=object) for key in ("rows", "answers"))
    assert answers[model.target].nunique() > 1
    assert_agrees(model, rows, answers, tolerance=tolerance_for(path))


def record(path):
    """Rows that reach as many different leaves as they can, with JPMML's answers."""
    model = reloaded(path)
    rows = trial_rows(path, model).sample(frac=1, random_state=0).reset_index(drop=True)
    leaves = pd.Series(map(str, model.apply(rows).tolist()))
    turn = leaves.groupby(leaves).cumcount()
    rows = rows.loc[turn.sort_values(kind="stable").index[:N_ROWS]].reset_index(drop=True)
    tables = {"rows": rows, "answers": jpmml.evaluate(path, rows).astype(object)}
    columns = {key: t.where(t.notna(), None).to_dict("list") for key, t in tables.items()}
    return json.dumps({"name": path.stem, **columns}, separators=(",", ":"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        lines = [record(comparable(path, Path(folder))) for path in CONVERTED]
    ANSWERS.write_text("".join(f"{line}\n" for line in lines))
