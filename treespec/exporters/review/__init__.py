"""The public ``diff`` and ``check``, whose results print as reports."""

from treespec.exporters.review.check_report import CheckReport, check
from treespec.exporters.review.diff_report import DiffReport, diff

__all__ = ["CheckReport", "DiffReport", "check", "diff"]
