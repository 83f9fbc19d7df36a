"""Write march.csv, april.csv and may.csv: a web shop's made-up orders, of which a few are fraud.

March and April are alike. In May a campaign brings many honest new customers, and the shop starts
to take a new kind of payment.
"""

import csv
import random

COLUMNS = ["order_id", "amount", "months", "payment", "delivery", "items", "fraud"]


def fraud_rate(amount, months, payment, delivery):
    if months is None:  # A guest, who has no account.
        return 0.25 if payment == "gift card" else 0.025
    if months <= 1 and amount > 150:
        return 0.45 if delivery == "express" else 0.15
    return 0.025 if months <= 1 else 0.004


def order(rng, is_may):
    amount = round(rng.lognormvariate(4.4, 0.8), 2)
    months = None if rng.random() < 0.15 else int(rng.expovariate(1 / 10))  # The account's age.
    payment = rng.choices(["card", "transfer", "gift card"], [65, 20, 15])[0]
    delivery = rng.choices(["standard", "express", "pickup"], [55, 30, 15])[0]
    rate = fraud_rate(amount, months, payment, delivery)
    if is_may and rng.random() < 0.35:
        months, rate = 0, 0.004
    if is_may and payment == "card" and rng.random() < 0.1:
        payment = "wallet"
    fraud = "yes" if rng.random() < rate else "no"
    return [amount, months, payment, delivery, rng.randint(1, 6), fraud]


for number, month in enumerate(["march", "april", "may"], 3):
    rng = random.Random(number)
    with open(f"{month}.csv", "w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(COLUMNS)
        for position in range(10_000):
            table.writerow([number * 100_000 + position, *order(rng, month == "may")])
