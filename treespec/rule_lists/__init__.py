"""A model as text: an indented tree, or rules."""

from treespec.rule_lists.indented import show
from treespec.rule_lists.rule_book import RuleBook, rules

__all__ = ["RuleBook", "rules", "show"]
