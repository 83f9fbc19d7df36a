"""The layout of ``--help``: commands grouped by job, and each command's flags by purpose."""

import inspect
from collections import defaultdict
from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperGroup, TyperOption

COMMANDS_BY_JOB = {
    "Make a model": {
        "fit": "Learn a tree from a table",
        "tune": "Search for the best settings of fit",
        "import": "Convert another tool's model, or a decision table",
        "distill": "Learn one small tree that follows an ensemble",
    },
    "Understand it": {
        "show": "Print the tree",
        "rules": "List if-then rules",
        "segments": "List each leaf's rows, rate and lift",
        "render": "Draw a picture, or make a page to explore",
        "importances": "Rank the features",
        "explain": "Say why a row gets its prediction, or what would change it",
    },
    "Test it": {
        "evaluate": "Score it against the true values",
        "check": "Find faults, and prove a policy",
    },
    "Change and review it": {
        "update": "Retrain, keeping the splits that still hold",
        "simplify": "Write a smaller tree that decides alike",
        "diff": "Say whose prediction differs between two models",
        "merge": "Merge two edited copies of a spec",
        "git-setup": "Make git diff and git merge understand specs",
    },
    "Run it": {
        "predict": "Add predictions to a table",
        "export": "Write code, SQL, PMML, ONNX or a workbook",
        "cases": "Write edge rows to test a deployment with",
    },
}


# Typer's context and formatter are click's in some versions and its own in others, hence Any.
class Overview(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(len(name) for commands in COMMANDS_BY_JOB.values() for name in commands)
        for job, commands in COMMANDS_BY_JOB.items():
            with formatter.section(job):
                formatter.write_dl([(name.ljust(width), text) for name, text in commands.items()])


class Command(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = [p for p in self.params if isinstance(p, TyperArgument)]
        required = [p for p in self.params if isinstance(p, TyperOption) and p.required]
        return [*map(_term, arguments), *map(_term, required), "[OPTIONS]"]

    def format_help_text(self, ctx: Any, formatter: Any) -> None:
        """The example is not wrapped, so that it can be copied."""
        text, marker, example = inspect.cleandoc(self.help or "").partition("Example: ")
        formatter.write_paragraph()
        with formatter.indentation():
            formatter.write_text(text.strip())
        formatter.write(f"\n  {marker}{example}\n")

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections = defaultdict(list)
        for parameter in self.get_params(ctx):
            usual = "Arguments" if isinstance(parameter, TyperArgument) else "Options"
            section = getattr(parameter, "rich_help_panel", None) or usual
            sections[section].append((_term(parameter), _description(parameter)))
        for section, rows in sections.items():
            with formatter.section(section):
                formatter.write_dl(rows)


def _term(parameter: Any) -> str:
    """Such as ``SPEC`` or ``-o, --output FILE``."""
    if isinstance(parameter, TyperArgument):
        return str(parameter.metavar or parameter.name)
    flags = ", ".join([*sorted(parameter.opts, key=len), *parameter.secondary_opts])
    return flags if parameter.is_flag else f"{flags} {parameter.metavar}"


def _description(parameter: Any) -> str:
    sentences = [parameter.help]
    if parameter.multiple:
        sentences.append("Repeatable.")
    if isinstance(parameter.show_default, str):
        sentences.append(f"Default: {parameter.show_default}.")
    elif parameter.default is not None and not getattr(parameter, "is_flag", False):
        sentences.append(f"Default: {parameter.default}.")
    return " ".join(filter(None, sentences))
