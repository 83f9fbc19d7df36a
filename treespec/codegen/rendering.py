"""Finding a language's template, or the user's own, and filling it."""

import logging
import math
import traceback
from collections.abc import Mapping
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NoReturn, overload

import jinja2

from treespec.codegen.entry_points import entry_points
from treespec.codegen.expressions import Expressions
from treespec.codegen.literals import Escaper, Literals, check_no_zero, is_exact_decimal
from treespec.codegen.membership import MembershipTests
from treespec.codegen.names import Names
from treespec.codegen.output_stage import Arithmetic, OutputStage
from treespec.codegen.program import Program
from treespec.codegen.r_numbers import r_number, r_probability
from treespec.codegen.statements import functions
from treespec.codegen.targets import FORMAT_SUFFIXES, chosen_target, writer
from treespec.errors import OptionError, TreespecError, brief, check_choice, suggest
from treespec.files import PathLike, unreadable
from treespec.model import Model
from treespec.model.criteria import is_for_probabilities
from treespec.model.features import check_text
from treespec.prediction.output_columns import PREDICTION
from treespec.spec import ModelLike, as_model
from treespec.text.environment import TEMPLATES, environment

if TYPE_CHECKING:
    from treespec.codegen.sql.query import Query


# By the type of an option's default: what else it may be, and how a message says so.
_OPTION_TYPES: dict[type, tuple[type, str]] = {
    bool: (bool, "True or False"),
    dict: (Mapping, "a mapping"),
    int: (Integral, "a whole number"),
    str: (str, "text"),
}


@overload
def export(model: ModelLike, to: Literal["onnx", "xlsx"], **options: Any) -> bytes: ...
@overload
def export(model: ModelLike, to: str | None = None, **options: Any) -> str: ...
def export(
    model: ModelLike,
    to: str | None = None,
    *,
    template: "PathLike | None" = None,
    path: "PathLike | None" = None,
    **options: Any,
) -> str | bytes:
    """Turn a model into code, SQL or another tool's format.

    Args:
        model: A model, or its spec's path.
        to: The language or format, such as "python", "sql" or "onnx".
        template: The path of your own jinja2 template, in place of ``to``.
        path: Where you mean to keep the result; nothing is written there. Its suffix may stand in
            for ``to``, as may a ``dialect``, and Java and C# name their class after it.
        options: These belong to the target. SQL takes ``dialect``, ``table``, ``columns``,
            ``proba``, ``leaf``, ``keep_case`` and ``expression``, and most languages take ``name``.
            The file formats take ``columns``, "onnx" also ``matrix``, and "xlsx" also ``rows`` and
            ``proba``.

    Returns:
        Bytes for "onnx" and "xlsx", and otherwise text.
    """
    model = as_model(model)
    asked = _Options({key: value for key, value in options.items() if value is not None})
    to = chosen_target(to, template, path, options.get("dialect"))
    if to is not None and to in FORMAT_SUFFIXES:
        write = writer(to, asked)
        asked.check_all_known(to)
        _warn_if_constant(model, asked)
        return write(model)
    context = {
        **_TOOLS,
        "model": model.guarded,
        "unguarded": model,
        "output_stage": OutputStage(model),
        "program": partial(Program, model),
        "Query": partial(_query, model),
        "option": asked,
        "file_stem": None if path is None else Path(path).stem,
    }
    if template is None:
        text = environment().get_template(f"code/{to}.j2").render(context)
    else:
        text = _render_own(Path(template), context)
    asked.check_all_known(str(to or template))
    _warn_if_constant(model, asked)
    return text


def _warn_if_constant(model: Model, asked: "_Options") -> None:
    """With a rare class every leaf may have one label, and some targets give only the label."""
    if "proba" not in asked.known or asked.given.get("proba") or asked.given.get("leaf"):
        return
    if model.combine or not is_for_probabilities(model.training) or model.tree.n_leaves == 1:
        return
    labels = {getattr(leaf, "predict", None) for _, leaf in model.tree.leaves()}
    if len(labels) == 1:
        logging.getLogger("treespec").warning(
            f"Every leaf predicts {brief(labels.pop())}, and only their probabilities differ. "
            "Add --proba (in Python, proba=True) to export those."
        )


class _Options:
    """Hands a template the options that it asks for, so that any other can be refused."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        self.given = given
        self.known: dict[str, None] = {}

    def __call__(self, key: str, default: Any = None) -> Any:
        self.known[key] = None
        value = self.given.get(key, default)
        if default is not None:
            wanted, name = _OPTION_TYPES.get(type(default), (type(default), type(default).__name__))
            if not isinstance(value, wanted):
                raise OptionError(f"{key} must be {name}, not {brief(value)}.")
        if isinstance(value, str):
            check_text(value, key)
        return value

    def check_all_known(self, target: str) -> None:
        for key in self.given:
            if key not in self.known:
                hint = suggest(key, self.known) if self.known else "Leave it out."
                raise OptionError(f"{target} has no option {brief(key)}. {hint}")


def _query(model: Model, dialect: str | None, **options: Any) -> "Query":
    from treespec.codegen.sql.query import Query  # Only SQL waits for its planner to load.

    return Query(model, dialect, **options)


def _refuse(message: str) -> NoReturn:
    raise TreespecError(message)


_TOOLS = {
    "MembershipTests": MembershipTests,
    "Arithmetic": Arithmetic,
    "Escaper": Escaper,
    "Expressions": Expressions,
    "Literals": Literals,
    "Names": Names,
    "entry_points": entry_points,
    "functions": functions,
    "brief": brief,
    "check_choice": check_choice,
    "check_no_zero": check_no_zero,
    "default_column": PREDICTION,
    "formatted": lambda form, values: [form % value for value in values],
    "is_exact_decimal": is_exact_decimal,
    "r_number": r_number,
    "r_probability": r_probability,
    "refuse": _refuse,
    "infinity": math.inf,
}


def _render_own(path: Path, context: Mapping[str, Any]) -> str:
    try:
        source = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise unreadable(path, error) from None
    except UnicodeDecodeError:
        raise OptionError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    own = jinja2.FunctionLoader(lambda name: (source, name, None) if name == str(path) else None)
    # Ours come before the template's neighbours, so that no stray file can stand in for one.
    others = jinja2.FileSystemLoader([TEMPLATES, path.parent], encoding="utf-8-sig")
    overlay = environment().overlay(loader=jinja2.ChoiceLoader([own, others]), cache_size=50)
    try:
        return overlay.get_template(str(path)).render(context)
    except TreespecError:
        raise
    except Exception as error:  # A template is a program, and can fail in any way.
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        cause = f"cannot find {error}" if isinstance(error, jinja2.TemplateNotFound) else error
        raise OptionError(
            f"{path}{''.join(lines[-1:])}: {str(cause).rstrip('.')}. Correct the template."
        ) from None
