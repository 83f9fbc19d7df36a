"""Whatever spec loads, and whatever the options hold, an export succeeds or says why it cannot."""

import contextlib

import pytest

import treespec
from tests.codegen import suite
from tests.support.fuzzing import fuzz
from treespec.codegen.sql.dialects import DIALECTS
from treespec.codegen.targets import all_targets

TARGETS = [
    *({"to": to} for to in all_targets() if to not in ("sql", "xlsx")),
    *({"dialect": dialect, "leaf": True} for dialect in DIALECTS),
    {"to": "xlsx", "rows": 2},
]


def export_everywhere(text):
    model = treespec.loads(text)
    for options in TARGETS:
        with contextlib.suppress(treespec.TreespecError):
            assert treespec.export(model, **options)


@pytest.mark.parametrize(
    "seeds", [range(60), pytest.param(range(60, 1000), marks=pytest.mark.slow)], ids=str
)
def test_damaged_specs(seeds):
    models = [suite.REFERRALS, suite.calibrated()[5].model, suite.tied()[0].model]
    fuzz(export_everywhere, list(map(treespec.dumps, models)), seeds)


@pytest.mark.parametrize("option", ["table", "name"])
def test_damaged_names(option):
    def export(text):
        for dialect in ("postgres", "sqlserver", "bigquery"):
            treespec.export(suite.APPROVAL, dialect=dialect, **{option: text}).encode()

    fuzz(export, ['shop."new orders"', "[dbo].[orders]", "`a-b.c.d`", "n\udce9", "x"], range(150))
