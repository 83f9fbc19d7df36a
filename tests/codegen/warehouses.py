"""Stand-ins for the engines that cannot run here: sqlglot parses their SQL, and DuckDB runs it.

What sqlglot leaves untranslated is filled in from the vendors' manuals, and each query is first
held to the limits that they state.
"""

import math
import re
import sys
from contextlib import contextmanager

from tests.codegen.engines import DuckDB, duckdb
from tests.support.paths import library


class Warehouse(DuckDB):
    sqlglot_name: str
    exact_collation: str

    def query(self, sql):
        sqlglot = library("sqlglot")
        self.nodes = sqlglot.exp
        (tree,) = sqlglot.parse(sql, read=self.sqlglot_name)
        self.check(tree, sql)
        for node in reversed(list(tree.walk())):
            if (translated := self.translated(node)) is not node:
                node.replace(translated)
        strict = sqlglot.ErrorLevel.RAISE
        # A quote in a /* comment would make DuckDB change the odd spaces in later names.
        sql = tree.sql("duckdb", copy=False, comments=False, unsupported_level=strict)
        return super().query(sql)

    def translated(self, node):
        if isinstance(node, self.nodes.Collate):
            assert node.expression.name == self.exact_collation
            return self.nodes.Collate(this=node.this, expression=self.nodes.var('"binary"'))
        if isinstance(node, self.nodes.Least):  # DuckDB's passes over NULL.
            return self.call("least_or_null", node.this, *node.expressions)
        if isinstance(node, self.nodes.Exp):
            return self.call("exp_or_overflow", node.this)
        return node

    def call(self, name, *arguments):
        return self.nodes.Anonymous(this=name, expressions=list(arguments))

    def check(self, tree, sql):
        """Assert what the engine's manual demands of a query."""


class Snowflake(Warehouse):
    sqlglot_name, exact_collation = "snowflake", "utf8"

    def load(self, table, types, rows):
        """As CREATE TABLE would with no quotes round the names that need none."""
        plain = re.compile(r"[A-Za-z_][\w$]*", re.ASCII)
        types = {n.upper() if plain.fullmatch(n) else n: kind for n, kind in types.items()}
        super().load(table, types, rows)

    def check(self, tree, sql):
        for number in tree.find_all(self.nodes.Literal):
            assert number.is_string or number.name.isdigit(), "it would be a decimal"
        assert not [node for node in tree.find_all(self.nodes.Is) if node.expression.this is True]
        assert all(len(name.name) <= 255 for name in tree.find_all(self.nodes.Identifier))

    def translated(self, node):
        if isinstance(node, self.nodes.Anonymous) and node.name == "IS_BOOLEAN":
            return self.call("is_boolean", node.expressions[0].this)
        return super().translated(node)


class BigQuery(Warehouse):
    sqlglot_name, exact_collation = "bigquery", ""

    def check(self, tree, sql):
        assert len(sql.encode()) <= 2**20
        for name in tree.find_all(self.nodes.Identifier):
            assert len(name.name) <= 300 and not set(name.name) & set('!"$()*,./;?@[\\]^`{}~')
        for null in tree.find_all(self.nodes.Null):
            assert isinstance(null.parent, self.nodes.Is) or not null.parent.args.get("expression")

    def translated(self, node):
        nodes = self.nodes
        if isinstance(node, nodes.Literal) and node.is_number and not node.name.isdigit():
            return nodes.cast(nodes.Literal.string(node.name), "double")  # Not DuckDB's decimal.
        if isinstance(node, nodes.GT | nodes.GTE):  # NaN fails, where DuckDB has it highest.
            return type(node)(this=self.call("nan_to_null", node.this), expression=node.expression)
        return super().translated(node)


class SqlServer(Warehouse):
    sqlglot_name, exact_collation = "tsql", "Latin1_General_BIN2"

    def check(self, tree, sql):
        nodes = self.nodes
        assert not tree.find(nodes.Boolean, nodes.With), "it has no TRUE, and no inner WITH"
        assert sum(1 for _ in tree.find_all(nodes.Column, nodes.Literal, nodes.National)) <= 65_535
        assert all(len(name.name) <= 128 for name in tree.find_all(nodes.Identifier))
        assert case_depth(tree) <= 10
        for number in tree.find_all(nodes.Literal):
            assert not number.is_string, "text without N would lose characters"
            assert "e" in number.name or number.name.isdigit(), "it would be a decimal"
            assert float(number.name) == 0 or sys.float_info.min <= float(number.name) < math.inf

    def translated(self, node):
        nodes = self.nodes
        if isinstance(node, nodes.Lateral):
            node.set("cross_apply", None)  # sqlglot would write a join that lacks its ON.
        if isinstance(node, nodes.Anonymous) and node.name == "NCHAR":
            return nodes.Chr(expressions=node.expressions)
        is_text = (nodes.National, nodes.Chr, nodes.DPipe)
        if isinstance(node, nodes.Add) and isinstance(node.expression, is_text):
            return nodes.DPipe(this=node.this, expression=node.expression)
        if isinstance(node, nodes.Collate):  # Under any collation, spaces at the end do not count.
            return self.call("rtrim", super().translated(node))
        return super().translated(node)


class Databricks(Warehouse):
    """Also the only check of Spark's SQL that needs no Spark."""

    sqlglot_name, exact_collation = "databricks", ""

    def translated(self, node):
        nodes = self.nodes
        if isinstance(node, nodes.Struct):  # In DuckDB, a table's name is its row.
            return nodes.column(node.expressions[0].table)
        if isinstance(node, nodes.Anonymous) and node.name == "IDENTIFIER":
            return library("sqlglot").parse_one(node.expressions[0].name, read=self.sqlglot_name)
        return super().translated(node)


def case_depth(tree):
    """How deeply CASE and IIF nest."""
    nodes = library("sqlglot").exp
    deepest, pending = 0, [(tree, 0)]
    while pending:
        node, depth = pending.pop()
        is_iif = isinstance(node, nodes.If) and node.arg_key != "ifs"
        depth += is_iif or isinstance(node, nodes.Case)
        deepest = max(deepest, depth)
        pending += [(child, depth) for child in node.iter_expressions()]
    return deepest


_MACROS = """
CREATE MACRO least_or_null(a, b) AS CASE WHEN a IS NOT NULL THEN least(a, b) END;
CREATE MACRO exp_or_overflow(x) AS CASE WHEN x > 709.78 THEN error('overflow') ELSE exp(x) END;
CREATE MACRO nan_to_null(x) AS nullif(x::DOUBLE, 'NaN');
CREATE MACRO nanvl(x, other) AS CASE WHEN isnan(x) THEN other ELSE x END;
CREATE MACRO is_boolean(x) AS typeof(x) = 'BOOLEAN';
"""
WAREHOUSES = {
    "snowflake": Snowflake,
    "bigquery": BigQuery,
    "sqlserver": SqlServer,
    "databricks": Databricks,
}


@contextmanager
def warehouse(dialect):
    with duckdb() as engine:
        engine.connection.execute(_MACROS)
        yield WAREHOUSES[dialect](engine.connection)
