import json
import sys

import treespec
from tests.codegen.harness import execute

_DRIVER = """
import json, sys
answers = []
for source, rows in json.load(sys.stdin):
    module = {}
    exec(source, module)
    predict, predict_proba = module["predict"], module.get("predict_proba", lambda row: None)
    answers.append([(predict(row), predict_proba(row)) for row in rows])
json.dump(answers, sys.stdout)
"""


def run(cases, folder):
    work = [(treespec.export(case.model, "python"), case.rows) for case in cases]
    command = [sys.executable, "-I", "-S", "-W", "error", "-c", _DRIVER]
    return json.loads(execute(command, folder, json.dumps(work)))
