"""A model as text: an indented tree, rules, or a table of its leaves."""

from treespec.rule_lists.indented import show
from treespec.rule_lists.rule_book import RuleBook, rules
from treespec.rule_lists.segmenting import segments

__all__ = ["RuleBook", "rules", "segments", "show"]
