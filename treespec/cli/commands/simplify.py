from typing import Annotated

import typer

import treespec
from treespec.cli.common import SPEC_SUFFIXES, OutputOption, SpecArgument, emit, protect, remark


def command(
    spec: SpecArgument,
    output: OutputOption = None,
    round: Annotated[
        bool, typer.Option("--round", help="Shorten thresholds like 128.5000007018976 to 128.5.")
    ] = False,
    keep_probabilities: Annotated[
        bool | None,
        typer.Option(
            "--keep-probabilities/--no-keep-probabilities",
            help="Keep splits that change only probabilities.",
            show_default="if the tree was grown for them",
        ),
    ] = None,
) -> None:
    """Write a smaller tree that gives every input the same decision.

    Example: treespec simplify tree.yaml --round -o tree.yaml
    """
    from treespec.cli.rewriting import keeping_comments
    from treespec.review.simplify import simplify_summary

    protect(output, suffixes=SPEC_SUFFIXES)
    model = treespec.load(spec)
    smaller = treespec.simplify(model, round=round, keep_probabilities=keep_probabilities)
    emit(treespec.dumps(keeping_comments(smaller, spec, output)), output)
    remark(simplify_summary(model, smaller, round, keep_probabilities))
