"""Who wins a League of Legends match, judging by its first ten minutes?

This runs that exercise of the notebook docs/guides/textbook.ipynb, which explains each step, on the
real matches and without Jupyter. Download high_diamond_ranked_10min.csv, from the Kaggle data set
"League of Legends Diamond Ranked Games (10 min)" by michel's fanboi, and run:

    python examples/league_of_legends.py high_diamond_ranked_10min.csv

It writes league.yaml, league.svg and league-tuning.svg to the current folder.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import treespec

NOTEBOOK = Path(__file__).resolve().parents[1] / "docs" / "guides" / "textbook.ipynb"

if len(sys.argv) != 2:
    sys.exit(__doc__)

variables = {"np": np, "pd": pd, "treespec": treespec, "matches": pd.read_csv(sys.argv[1])}
for cell in json.loads(NOTEBOOK.read_text("utf-8"))["cells"]:
    if "league" in cell["metadata"].get("tags", []):
        exec("".join(cell["source"]), variables)

model = variables["final"]
treespec.save(model, "league.yaml")
treespec.render(model, "league.svg", colour=variables["colours"])
variables["tuning"].plot("league-tuning.svg")
print(f"\n{treespec.rules(model)}")
