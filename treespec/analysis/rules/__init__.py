"""A tree as a list of rules: disjoint ones, or as few as can be found."""

from treespec.analysis.rules.compact import compact_rules
from treespec.analysis.rules.disjoint import disjoint_rules
from treespec.analysis.rules.rule import Rule, RuleList

__all__ = ["Rule", "RuleList", "compact_rules", "disjoint_rules"]
