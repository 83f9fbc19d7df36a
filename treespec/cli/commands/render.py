import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import treespec
from treespec.cli.common import OutputOption, SpecArgument, emit, protect, remark
from treespec.cli.flag_values import named_values
from treespec.cli.table_options import TableReader, reads_table
from treespec.errors import OptionError, brief, suggest
from treespec.model import Model

if TYPE_CHECKING:
    from treespec.tables.table import Table


@reads_table
def command(
    spec: SpecArgument,
    output: OutputOption = None,
    format: Annotated[
        str | None,
        typer.Option(
            metavar="FORMAT",
            help="One of svg, png, html, dot, mermaid, markdown.",
            show_default="by -o's suffix, or svg",
        ),
    ] = None,
    max_depth: Annotated[int | None, typer.Option(metavar="N", help="Draw N levels.")] = None,
    direction: Annotated[
        str | None,
        typer.Option(
            metavar="down|right",
            help="Which way it grows.",
            show_default="down, or right for a broad tree",
        ),
    ] = None,
    tree: Annotated[int, typer.Option(metavar="N", help="Tree N of an ensemble, from 1.")] = 1,
    highlight: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="Light the path for these values."),
    ] = None,
    data: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Show this table's figures, or take --row from it."),
    ] = None,
    row: Annotated[
        int | None, typer.Option(metavar="N", help="Light the path of row N of --data, from 1.")
    ] = None,
    positive: Annotated[
        str | None, typer.Option(metavar="CLASS", help="Show and colour by this class's rate.")
    ] = None,
    colour: Annotated[
        list[str] | None,
        typer.Option(
            "--colour", "--color", metavar="CLASS=COLOUR", help="A name such as red, or #1b9e77."
        ),
    ] = None,
    policy: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Put its verdicts on a page.", show_default="the spec's own"
        ),
    ] = None,
    *,
    read: TableReader,
) -> None:
    """Draw the tree as a picture, or as a page to explore.

    Example: treespec render tree.yaml -o tree.svg --max-depth 3
    """
    from treespec.pictures.rendering import format_of

    if format is None and output is not None:
        format = format_of(output)
    protect(output, spec, data, policy, suffixes=[".png"] if format == "png" else None)
    if row is not None and (data is None or highlight):
        raise OptionError("give either --data FILE with --row N, or --highlight NAME=VALUE.")
    if format == "png" and output is None and sys.stdout.isatty():
        raise OptionError("a terminal cannot show a PNG. Name a file with -o.")
    model = treespec.load(spec)
    lit = _typed(model, highlight) if highlight else None
    if lit is not None and format != "html":  # A page takes any other value for missing.
        _check_path(model, tree, lit)
    table = None if data is None else read(data, model)
    if table is not None and row is not None:
        lit, table = table.row(row), None
    content = treespec.render(
        model,
        output,
        format=format,
        max_depth=max_depth,
        direction=direction,
        tree=tree,
        row=lit,
        data=table,
        positive=positive,
        colour=named_values(colour, str, "--colour", "CLASS=COLOUR", "bad=red"),
        policy=policy,
    )
    if content is None:
        remark(f"Wrote {output}")
    else:
        emit(content)


def _check_path(model: Model, number: int, row: "Table") -> None:
    from treespec.model.traversal import reached_node
    from treespec.rule_lists.outline import tree_numbers
    from treespec.tables.typed_row import TypedRow

    tree_numbers(model, number)
    try:
        reached_node(model.guarded.trees[number - 1], TypedRow(model, row).given())
    except KeyError as absent:
        raise OptionError(
            f"the path also depends on {brief(absent.args[0])}. Add --highlight NAME=VALUE for it, "
            "with nothing after the = if it is missing."
        ) from None


def _typed(model: Model, assignments: list[str]) -> "Table":
    import pandas as pd

    from treespec.tables.table import Table

    cells = {}
    for text in assignments:
        # A name may hold "=" itself.
        name = max((n for n in model.features if text.startswith(f"{n}=")), key=len, default=None)
        if name is None:
            raise OptionError(
                f"--highlight {brief(text)} is not a feature's NAME=VALUE. "
                + suggest(text.partition("=")[0], model.features)
            )
        cells[name] = text[len(name) + 1 :]
    return Table(pd.DataFrame([cells], dtype=object), "--highlight", is_text=True)
