"""Made-up League of Legends matches, for the notebook docs/guides/textbook.ipynb.

They have the columns of the Kaggle data set "League of Legends Diamond Ranked Games (10 min)", and
roughly its averages. No row is a real match. To write them to a file:

    python examples/make_matches.py > matches.csv
"""

import math
import random
import sys

import pandas as pd


def make_matches(n_matches=10_000, seed=1):
    rng = random.Random(seed)
    return pd.DataFrame([_match(rng, number) for number in range(n_matches)])


def _match(rng, number):
    blue_edge = rng.gauss(0, 1)
    blue, red = _team(rng, blue_edge), _team(rng, -blue_edge)
    blue["FirstBlood"] = int(
        rng.random() < (blue["Kills"] + 1) / (blue["Kills"] + red["Kills"] + 2)
    )
    red["FirstBlood"] = 1 - blue["FirstBlood"]
    for monster, chance_of_a_kill in (("Dragons", 0.78), ("Heralds", 0.35)):
        if rng.random() < chance_of_a_kill:
            team = blue if rng.random() < _logistic(0.7 * blue_edge) else red
            team[monster] = 1
    _add_derived_columns(blue, red)
    _add_derived_columns(red, blue)
    log_odds = (
        blue["GoldDiff"] / 2600
        + blue["ExperienceDiff"] / 4500
        + 0.35 * (blue["Dragons"] - red["Dragons"])
    )
    return {
        "gameId": 1_000_000 + number,
        "blueWins": int(rng.random() < _logistic(log_odds)),
        **{f"blue{name}": value for name, value in blue.items()},
        **{f"red{name}": value for name, value in red.items()},
    }


def _team(rng, edge):
    """One team after ten minutes. ``edge`` is how much better it plays than the other."""

    def count(mean, spread):
        return max(0, round(rng.gauss(mean, spread)))

    kills, minions = count(6.1 + 1.7 * edge, 2.3), count(217 + 10 * edge, 19)
    jungle, towers = count(51 + edge, 10), int(rng.random() < _logistic(1.5 * edge - 4))
    experience = count(7000 + 150 * kills + 36 * minions + 43 * jungle + 100 * edge, 450)
    return {
        "WardsPlaced": count(20, 8),
        "WardsDestroyed": count(2.8 + 0.2 * edge, 2),
        "Kills": kills,
        "Assists": count(1.08 * kills, 2.3),
        "Dragons": 0,
        "Heralds": 0,
        "TowersDestroyed": towers,
        "TotalGold": count(7550 + 410 * kills + 24 * minions + 23 * jungle + 1200 * towers, 400),
        "AvgLevel": round(experience / 518) / 5,
        "TotalExperience": experience,
        "TotalMinionsKilled": minions,
        "TotalJungleMinionsKilled": jungle,
    }


def _add_derived_columns(team, other):
    team["Deaths"] = other["Kills"]
    team["EliteMonsters"] = team["Dragons"] + team["Heralds"]
    team["GoldDiff"] = team["TotalGold"] - other["TotalGold"]
    team["ExperienceDiff"] = team["TotalExperience"] - other["TotalExperience"]
    team["CSPerMin"] = team["TotalMinionsKilled"] / 10
    team["GoldPerMin"] = team["TotalGold"] / 10


def _logistic(log_odds):
    return 1 / (1 + math.exp(-log_odds))


if __name__ == "__main__":
    make_matches().to_csv(sys.stdout, index=False, lineterminator="\n")
