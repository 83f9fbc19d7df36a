"""A tree as a workbook whose formulas score the rows that a person pastes.

No formula holds the tree. It is a table of steps, and each row has a hidden cell for each level,
which looks up the next step. So Excel's limits on a formula's length and nesting never bind, and
users' text stands only in cells.
"""

from treespec.codegen.workbook.sheets import workbook_bytes

__all__ = ["workbook_bytes"]
