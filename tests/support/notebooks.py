"""Runs a notebook's cells in IPython, in the notebook's folder, and stores their outputs in it.

After changing a notebook, or anything that it prints:

    python -m tests.support.notebooks docs/guides/textbook.ipynb

Unlike Jupyter, it stores no times, and nothing of the machine that ran it.
"""

import json
import os
import sys
from pathlib import Path

from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from traitlets.config import Config


def run_cell(shell, source):
    """The cell's outputs, as a notebook stores them. An error in the cell is raised."""
    with capture_output() as captured:
        shell.display_trap.hook = sys.displayhook  # Or the last value would only be printed.
        result = shell.run_cell(source)
    result.raise_error()
    streams = {"stderr": captured.stderr, "stdout": captured.stdout}
    outputs = [
        {"name": name, "output_type": "stream", "text": text.splitlines(keepends=True)}
        for name, text in streams.items()
        if text
    ]
    for shown in captured.outputs:
        texts = dict(shown.data)
        if "image/svg+xml" in texts:  # Its plain form may be the whole picture again.
            texts["text/plain"] = "<a picture>"
        data = {kind: text.splitlines(keepends=True) for kind, text in texts.items()}
        outputs.append({"data": data, "metadata": {}, "output_type": "display_data"})
    return outputs


def run_in_place(path):
    notebook = json.loads(path.read_text("utf-8"))
    os.chdir(path.parent)
    os.environ["COLUMNS"] = "120"  # pandas fits its tables to the terminal.
    shell = InteractiveShell.instance(config=Config({"HistoryManager": {"enabled": False}}))
    code_cells = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
    for count, cell in enumerate(code_cells, 1):
        cell.update(execution_count=count, outputs=run_cell(shell, "".join(cell["source"])))
    text = json.dumps(notebook, ensure_ascii=False, indent=1, sort_keys=True)
    path.write_text(text + "\n", "utf-8", newline="\n")


if __name__ == "__main__":
    run_in_place(Path(sys.argv[1]).resolve())
