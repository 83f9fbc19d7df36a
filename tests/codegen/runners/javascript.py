import json

import treespec
from tests.codegen.harness import execute, tool, write

_DRIVER = """
const answers = [];
for (const [number, rows] of work.entries()) {
  const { predict, predict_proba = () => null } = await import(`./model${number}.mjs`);
  answers.push(rows.map((row) => [predict(row), predict_proba(row)]));
}
console.log(JSON.stringify(answers));
"""


def run(cases, folder):
    node = tool("node")
    for number, case in enumerate(cases):
        write(folder, f"model{number}.mjs", treespec.export(case.model, "javascript"))
    work = json.dumps([case.rows for case in cases])
    main = write(folder, "main.mjs", f"const work = {work};{_DRIVER}")
    return json.loads(execute([node, main], folder))
