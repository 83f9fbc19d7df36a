"""Files and frames -> typed columns."""

from treespec.tables.columns import read_column
from treespec.tables.sources import as_table, read_table
from treespec.tables.table import Table

__all__ = ["Table", "as_table", "read_column", "read_table"]
