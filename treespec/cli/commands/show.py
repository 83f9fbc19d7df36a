from typing import Annotated

import typer

import treespec
from treespec.cli.common import OutputOption, SpecArgument, emit, protect


def command(
    spec: SpecArgument,
    order: Annotated[
        str, typer.Option(metavar="pre|post", help="Parents before or after their children.")
    ] = "pre",
    max_depth: Annotated[int | None, typer.Option(metavar="N", help="Show N levels.")] = None,
    tree: Annotated[
        int | None, typer.Option(metavar="N", help="Only tree N of an ensemble, from 1.")
    ] = None,
    output: OutputOption = None,
) -> None:
    """Print the tree, indented, with each node's rows.

    Example: treespec show tree.yaml --max-depth 3
    """
    protect(output, spec, suffixes=[".txt"])
    emit(treespec.show(treespec.load(spec), order, tree=tree, max_depth=max_depth), output)
