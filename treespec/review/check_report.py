"""The public ``check``."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, get_args

from treespec.errors import check_choice
from treespec.files import PathLike
from treespec.model import Model
from treespec.model.outcomes import Decision
from treespec.model.traversal import reached_node
from treespec.review.examples import Examples
from treespec.review.findings import Finding, Kind, findings
from treespec.review.leaf_effects import effect_of
from treespec.review.policies.claims import Verdict
from treespec.review.policies.proving import verdict
from treespec.review.policies.reading import read_given_policy
from treespec.review.report import Report, checked_effort, json_row, json_source
from treespec.spec import ModelLike, as_model


def check(
    model: ModelLike,
    policy: "PathLike | Iterable[str] | None" = None,
    *,
    ignore: Iterable[str] | None = (),
    data: Any = None,
    effort: float = 1.0,
) -> "CheckReport":
    """Look for faults in a model or spec file, and prove or refute a policy for all inputs.

    Args:
        model: A model, or its spec's path.
        policy: A file's path, or a list of statements such as ``["never uses gender"]``. By default
            it is the one that the model was trained with, if any.
        ignore: Kinds of fault to skip: "unreachable", "needless", "label" or "no-prediction".
        data: A table. Each counterexample is then a real row, or lies near one.
        effort: Multiplies the work that a statement about an ensemble may take.

    Returns:
        A report that prints. ``.passed`` says whether all is well.
    """
    model = as_model(model)
    ignored = [ignore] if isinstance(ignore, str) else list(ignore or ())
    for kind in ignored:
        check_choice("kind of fault", kind, get_args(Kind))
    statements = read_given_policy(policy, model)
    effort = checked_effort(effort)
    if data is not None:
        from treespec.tables.binding import bind, warn_of_values

        data = bind(model, data)
        for feature in model.used_features:
            data.position(feature.name)  # Raises if the column is absent.
        warn_of_values(data, model)
    examples = Examples([model], data)
    verdicts = [verdict(model, statement, examples, effort) for statement in statements]
    found = [finding for finding in findings(model, examples) if finding.kind not in ignored]
    return CheckReport(model, found, verdicts)


@dataclass(frozen=True, repr=False)
class CheckReport(Report):
    """The faults found, and a verdict on each statement of the policy."""

    model: Model
    findings: list[Finding]
    verdicts: list[Verdict]
    _template = "check"

    @property
    def passed(self) -> bool:
        """Whether there are only remarks, and every statement is proven."""
        return all(f.is_remark for f in self.findings) and all(v.holds for v in self.verdicts)

    def __bool__(self) -> bool:
        """So that ``assert treespec.check(model)`` can fail."""
        return self.passed

    @cached_property
    def blank_row(self) -> Decision:
        """What a row with nothing filled in gets. None is no prediction."""
        model, row = self.model.guarded, dict.fromkeys(self.model.features)
        if model.combine is not None:
            decision: Decision = self.model.predict(row)
            return decision
        node = reached_node(model.tree, row)  # Unlike the scorer, this needs no numpy.
        return effect_of(model, model.tree.leaf(node))[0] if model.tree.is_leaf(node) else None

    def to_dict(self) -> dict[str, Any]:
        return {
            "passed": self.passed,
            "blank_row": self.blank_row,
            "findings": [
                finding._asdict()
                | {"path": [*map(str, finding.path)], "example": json_row(finding.example or {})}
                for finding in self.findings
            ],
            "policy": [
                {
                    "statement": statement.text,
                    "line": statement.line,
                    "holds": holds,
                    "vacuous": is_vacuous,
                    "counterexample": [t._asdict() | {"row": json_row(t.row)} for t in trials],
                    "source": json_source(source),
                }
                for statement, holds, trials, is_vacuous, source in self.verdicts
            ],
        }

    def _context(self, limit: int | None) -> dict[str, Any]:
        return {"classes": self.model.classes}
