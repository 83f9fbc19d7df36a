"""How soon the page opens, and answers a keystroke, in each browser that is installed.

Opening runs from the start of navigation to the first frame after the page's scripts. A keystroke
is a real one, and runs from its event to the first frame that has the contributions too.
"""

import statistics
import time

import numpy as np
import pandas as pd
import xgboost

import treespec
from benchmarks.bench_rules import noisy_tree
from benchmarks.timing import duration, print_table
from tests.support import browsers

_ROUNDS = 3
_TYPED = ["1.25", "-0.7", "0.31", "-2.5", "0.05"]
_FRAME = "const frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));"
_TIME_OPENING = f"""<script type="module">{_FRAME}
window.opened = frame().then(() => performance.now());
window.delays = [];
addEventListener("keydown", (event) => (window.pressed = event.timeStamp));
addEventListener("input", () => delays.push((async (start) => {{
  do await frame(); while (document.querySelector("[aria-busy=true]"));
  return performance.now() - start;
}})(pressed)));
</script>"""


def noisy_rows(n_rows):
    random = np.random.default_rng(1)
    rows = pd.DataFrame(random.normal(size=(n_rows, 12)).round(3)).add_prefix("feature_")
    signal = rows.iloc[:, :4].sum(axis=1) + random.normal(scale=2, size=n_rows)
    return rows, (signal > 0).astype(int)


def pages():
    """Each page's name, its model, and the options of ``render``."""
    _, tree = noisy_tree(10_000)
    yield f"{tree.tree.n_leaves:,} leaves", tree, {}
    rows, labels = noisy_rows(20_000)
    boosted = xgboost.XGBClassifier(n_estimators=1000, learning_rate=0.05, tree_method="hist")
    model = treespec.import_model(boosted.fit(rows, labels))
    n_nodes = sum(own.n_nodes for own in model.trees)
    yield f"1,000 trees, {n_nodes:,} nodes", model, {"tree": 2}


def timed(browser, page):
    """Seconds: the slowest of the openings, and each keystroke's."""
    openings = []
    for _ in range(_ROUNDS):
        browser.open(page + _TIME_OPENING)
        openings.append(browser.run("return await opened;") / 1000)
    for field, text in enumerate(_TYPED):
        browser.run(f"document.getElementById('field-{field}').focus();")
        for key in text:
            browser.press(key)
            delays = browser.run("return await Promise.all(delays);")
    assert len(delays) == len("".join(_TYPED)) and not browser.errors
    return max(openings), [delay / 1000 for delay in delays]


def rows():
    made = []
    for name, model, options in pages():
        start = time.perf_counter()
        page = treespec.render(model, format="html", **options)
        made.append((name, page, duration(time.perf_counter() - start)))
    for program in filter(browsers.programs_of, browsers.PROGRAMS):
        with browsers.started(program) as browser:
            for name, page, rendering in made:
                opening, keys = timed(browser, page)
                times = map(duration, (opening, statistics.median(keys), max(keys)))
                yield name, f"{len(page.encode()) / 1e6:.1f} MB", rendering, program, *times


def main():
    print_table(
        "The page",
        ["model", "size", "render", "browser", "opens", "median keystroke", "slowest keystroke"],
        rows(),
    )
