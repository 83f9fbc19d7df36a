"""A damaged decision table is refused with a TreespecError, or gives a sound model."""

import pytest

import treespec
from tests.support.fuzzing import fuzz
from tests.support.paths import ROOT
from tests.support.random_decision_tables import random_decision_table
from tests.support.random_models import random_format_2_model
from tests.support.seeds import seed_ranges
from tests.support.soundness import check_sound
from treespec.tables.grid import read_grid
from treespec.tables.options import ReadOptions

CELLS = [
    *("<= 2", "[1..5)", "(1,5; 2]", "1 <= x < 5", ">= 1 and < 5", "< 1, > 5 or missing", "1, 5"),
    *("not (a, b)", '"a, b", c or unlisted', "!= 3", "not missing", "true", "in [a, 'b']", "007"),
]


@seed_ranges(250, 4000)
@pytest.mark.parametrize("target", ["decision", None])
def test_damaged_tables(target, seeds):
    """With no target named, the tables are as treespec writes them: with types and counts."""
    if target:
        tables = [random_decision_table(seed, 4, 3).text() for seed in range(10)]
        tables += ["Fees\n\nrule;kg;decision;note\n1;< 0,5;2,5;Light\n2;-;4;\n"] * 3
    else:
        models = [ROOT / "examples" / "approval.yaml"] * 4 + [
            random_format_2_model(seed, kind, awkward=seed == 0, depth=2)
            for kind in ("tree", "regression")
            for seed in range(5)
        ]
        tables = [treespec.rules(model).format("table") for model in models]

    def read(text):
        # A path would let import_model report any crash as a damaged file.
        grid = read_grid(text.encode(), "table.csv", ReadOptions(tell=len))
        return check_sound(treespec.import_model(grid, target=target))

    fuzz(read, tables, seeds)


@seed_ranges(250, 4000)
def test_damaged_cells(seeds):
    def read(cell):
        text = 'x,y\n"{}",hit\n-,miss\n'.format(cell.replace('"', '""'))
        grid = read_grid(text.encode(), "table.csv", ReadOptions(tell=len))
        return check_sound(treespec.import_model(grid, target="y"))

    fuzz(read, CELLS, seeds)
