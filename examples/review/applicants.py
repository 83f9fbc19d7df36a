"""Print made-up loan applications as CSV: python applicants.py first|second|faulty

first   Adults are approved if they own their home or earn over 42,000. 4% of labels are noise.
second  More applications, decided after the bank lowered that limit to 36,000.
faulty  As second, but a bug has recorded every home owner as approved, minors too.
"""

import random
import sys

batch = sys.argv[1]
n_rows, limit = {"first": (2000, 42), "second": (2400, 36), "faulty": (2400, 36)}[batch]
draw = random.Random(1).random
print("age,income,housing,gender,approved")
for _ in range(n_rows):
    age, income = 14 + int(50 * draw()), 10 + int(70 * draw())
    housing, gender = ["free", "own", "rent"][int(3 * draw())], "fm"[int(2 * draw())]
    is_approved = (age >= 18 and (housing == "own" or income > limit)) != (draw() < 0.04)
    is_approved |= batch == "faulty" and housing == "own"
    print(age, 1000 * income, housing, gender, "yes" if is_approved else "no", sep=",")
