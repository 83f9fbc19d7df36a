"""The public ``merge``."""

from dataclasses import asdict
from functools import cached_property
from typing import TYPE_CHECKING, Any

from treespec.errors import check_choice
from treespec.files import PathLike, write_file
from treespec.prediction.cases import example_row
from treespec.review.merging.conflicts import STYLES
from treespec.review.merging.specs import MergeResult, merge_versions
from treespec.review.merging.surprises import Surprise, SurpriseSearch, find_surprises
from treespec.review.merging.versions import Version
from treespec.review.policies.stored import broken_statements
from treespec.review.report import Report, json_row, json_value
from treespec.spec.sections import KnownTrees
from treespec.text.wording import Wording, conjunction

if TYPE_CHECKING:
    from treespec.spec import ModelLike


def merge(
    base: "ModelLike | None",
    ours: "ModelLike",
    theirs: "ModelLike",
    *,
    conflict_style: str = "merge",
) -> "MergeReport":
    """Merge two edited copies of a spec by their structure.

    Args:
        base: What both started from, or else None or an empty file.
        ours, theirs: Each is a model, a spec's path, or ``REV:path`` in git. Only a spec has
            comments and hand-written forms to keep.
        conflict_style: With "diff3", the text also shows the base in each conflict.

    Returns:
        A report with the merged ``.model``, which is None if there are ``.conflicts``.
    """
    check_choice("conflict style", conflict_style, STYLES)
    known: KnownTrees = {}
    versions = Version.of_base(base, known), Version.of(ours, known), Version.of(theirs, known)
    return MergeReport(merge_versions(*versions, conflict_style))


class MergeReport(Report):
    """What a merge gives.

    Attributes:
        model: The merged model, or None if there are conflicts.
        conflicts: The edits that cannot both be kept.
        text: The merged spec, with git's markers round any conflicts.
        stale: The nodes whose counts no longer describe their rows.
        remarks: Whatever else the merge decided, such as to follow a new name.
    """

    _template = "merge"

    def __init__(self, merged: MergeResult) -> None:
        self.model, self.conflicts, self.text = merged.model, merged.conflicts, merged.text
        self.stale, self.remarks, self._sides = merged.stale, merged.remarks, merged.to_compare

    @property
    def surprises(self) -> list[Surprise]:
        """The rows that get a decision that neither side gave them, or lose one side's change.

        For single trees these are all such rows, unless ``obstacle`` says why not.
        """
        return self._search.surprises

    @property
    def obstacle(self) -> str | None:
        """Why ``surprises`` may be incomplete: ``ensemble``, ``types`` or ``size``."""
        return self._search.obstacle

    @cached_property
    def broken(self) -> list[str]:
        """The statements of the spec's stored policy that the merged model does not keep."""
        return [] if self.model is None else broken_statements(self.model)

    def save(self, path: PathLike) -> None:
        """Write ``text``. The file is replaced whole or not at all."""
        write_file(path, self.text)

    def to_dict(self) -> dict[str, Any]:
        return {
            "clean": self.model is not None,
            "conflicts": [asdict(conflict) for conflict in self.conflicts],
            "surprises": [_entry(surprise) for surprise in self.surprises],
            "obstacle": self.obstacle,
            "broken": self.broken,
            "stale": self.stale,
            "remarks": self.remarks,
        }

    @cached_property
    def _search(self) -> SurpriseSearch:
        if self.model is None or self._sides is None:
            return SurpriseSearch([])
        return find_surprises(self._sides, self.model)

    def _context(self, limit: int | None) -> dict[str, Any]:
        wording = None
        if self._sides and self.model and any(s.region for s in self.surprises):
            wording = Wording(*self._sides, self.model)
        return {"wording": wording, "conjunction": conjunction, "example_row": example_row}


def _entry(surprise: Surprise) -> dict[str, Any]:
    decisions = {key: json_value(getattr(surprise, key)) for key in ("base", "ours", "theirs")}
    return {
        "if": surprise.region and surprise.conditions,
        **decisions,
        "merged": json_value(surprise.merged),
        "undoes": surprise.undoes,
        "example": json_row(surprise.example),
    }
