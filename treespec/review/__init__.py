"""Questions about what a model decides, answered exactly: ``diff``, ``check`` and ``simplify``."""

from treespec.review.check_report import CheckReport, check
from treespec.review.diff_report import DiffReport, diff

__all__ = ["CheckReport", "DiffReport", "check", "diff"]
