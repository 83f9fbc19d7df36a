"""A model as text: an indented tree, or rules."""

from treespec.exporters.text.indented import show
from treespec.exporters.text.rule_book import RuleBook, rules

__all__ = ["RuleBook", "rules", "show"]
