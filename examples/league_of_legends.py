"""Who wins a League of Legends match, judging by its first ten minutes?

Download high_diamond_ranked_10min.csv, from the Kaggle data set "League of Legends Diamond Ranked
Games (10 min)" by michel's fanboi, and run:

    python examples/league_of_legends.py high_diamond_ranked_10min.csv

It writes league.yaml, league.svg and league-tuning.svg to the current folder.
"""

import sys

import pandas as pd
from sklearn.model_selection import train_test_split

import treespec

if len(sys.argv) != 2:
    sys.exit(__doc__)
matches = pd.read_csv(sys.argv[1])

# Each of these is an identifier, or mirrors, rescales or sums other columns.
redundant = ["GoldDiff", "ExperienceDiff", "CSPerMin", "GoldPerMin", "Deaths", "EliteMonsters"]
mirrored = [side + name for side in ("blue", "red") for name in redundant]
matches = matches.drop(columns=["gameId", "redFirstBlood", *mirrored])

# What counts is the lead, so add blue minus red for everything that both teams have.
for name in [column.removeprefix("red") for column in matches if column.startswith("red")]:
    matches[f"lead{name}"] = (matches[f"blue{name}"] - matches[f"red{name}"]).round(1)

training, test = train_test_split(matches, test_size=0.2, random_state=2020)
tuning = treespec.tune(training, target="blueWins", bins=10, seed=2020)

treespec.save(tuning.model, "league.yaml")
treespec.render(tuning.model, "league.svg")
tuning.plot("league-tuning.svg")
print(tuning, treespec.rules(tuning.model), "On the test rows:", sep="\n\n")
print(treespec.evaluate(tuning.model, test))
