from pathlib import Path
from typing import Annotated

import typer

import treespec
from treespec.cli.common import OutputOption, emit, protect, remark
from treespec.cli.git.repository import looks_like_spec
from treespec.cli.report_options import (
    REVIEW_FORMATS,
    EffortOption,
    LimitOption,
    chosen_format,
    format_option,
)
from treespec.cli.table_options import TableReader, reads_table
from treespec.errors import OptionError
from treespec.spec import spec_bytes


@reads_table
def command(
    specs: Annotated[list[Path], typer.Argument(metavar="SPEC...", help="The specs to check.")],
    policy: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Statements to prove.", show_default="the spec's own"),
    ] = None,
    ignore: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KIND", help="A fault to ignore: unreachable, needless, label or no-prediction."
        ),
    ] = None,
    data: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Show examples near this table's rows.")
    ] = None,
    effort: EffortOption = 1.0,
    only_specs: Annotated[
        bool, typer.Option("--only-specs", help="Skip files that are not specs, as a hook must.")
    ] = False,
    format: Annotated[str | None, format_option(REVIEW_FORMATS)] = None,
    limit: LimitOption = 10,
    output: OutputOption = None,
    *,
    read: TableReader,
) -> None:
    """Find faults in a model, and prove a policy or refute it with a row.

    A policy holds statements like "when age < 18, predict no", "yes never falls as income rises"
    and "never uses gender". Exits with 1 if there is a fault or a statement is not proven.

    Example: treespec check tree.yaml --policy policy.txt
    """
    format = chosen_format(format, output, REVIEW_FORMATS)
    protect(output, *specs, policy, data)
    if format == "json" and len(specs) > 1:
        raise OptionError("--format json takes one spec. Check them one at a time.")
    passed = True
    reports = []
    for spec in specs:
        if only_specs and not looks_like_spec(spec_bytes(spec)):
            continue
        if len(specs) > 1 or only_specs:
            heading = f"Checking {spec}"
            if output is None:
                remark(heading)
            else:
                reports.append(f"{heading}\n")
        model = treespec.load(spec)
        report = treespec.check(
            model, policy, ignore=ignore or (), data=read(data, model), effort=effort
        )
        if output is None:
            emit(report.format(format, limit))
        else:
            reports.append(report.format(format, limit))
        passed &= report.passed
    if output is not None:
        emit("\n".join(reports), output)
    raise typer.Exit(0 if passed else 1)
