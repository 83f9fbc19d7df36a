"""Write applicants.csv: made-up loan applications, decided by a simple policy with some noise."""

import csv
import random
from pathlib import Path

rng = random.Random(1)
with open(Path(__file__).with_name("applicants.csv"), "w", encoding="utf-8", newline="") as file:
    table = csv.writer(file, lineterminator="\n")
    table.writerow(["age", "income", "housing", "employment", "approved"])
    for _ in range(250):
        age, income = rng.randint(18, 60), round(rng.lognormvariate(10.7, 0.4), -2)
        housing = rng.choice(["own", "own", "rent", "rent", "free"])
        employment = rng.choice(["employed", "employed", "self-employed", "none"])
        is_stated = rng.random() > 0.08
        if is_stated and income > 42000:
            is_approved = age > 24
        else:
            is_approved = housing == "own" and employment != "none"
        is_approved ^= rng.random() < 0.04
        stated = int(income) if is_stated else ""
        table.writerow([age, stated, housing, employment, "yes" if is_approved else "no"])
