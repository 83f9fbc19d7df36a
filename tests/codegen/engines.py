"""Real SQL engines. Each is a context manager that gives an object with ``load`` and ``query``."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from tests.codegen.harness import execute, tool
from tests.support.paths import library
from tests.support.spark import spark_session

SPARK = pytest.param("spark", marks=[pytest.mark.xdist_group("spark"), pytest.mark.slow])
DIALECTS = ["sqlite", "duckdb", "postgres", "mysql", SPARK]
_ARROW_TYPES = {"INTEGER": "int32", "FLOAT8": "double", "FLOAT4": "float", "TEXT": "string"}
_SPARK_TYPES = _ARROW_TYPES | {"INTEGER": "int"}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


class Database:
    """An engine behind Python's database API."""

    def __init__(self, connection, placeholder="?"):
        self.connection, self.placeholder = connection, placeholder

    def execute(self, sql):
        return self.connection.execute(sql)

    def load(self, table, types, rows):
        """Make a table; ``types`` maps its columns' names to their SQL types."""
        columns = ", ".join(f"{quoted(name)} {kind}" for name, kind in types.items())
        self.connection.execute(f"CREATE TABLE {table} ({columns})")
        marks = ", ".join([self.placeholder] * len(types))
        self.connection.cursor().executemany(f"INSERT INTO {table} VALUES ({marks})", rows)

    def query(self, sql):
        """The result's column names, and its rows."""
        cursor = self.execute(sql)
        return [column[0] for column in cursor.description], list(cursor.fetchall())


class MySQL(Database):
    def __init__(self, connection):
        super().__init__(connection, "%s")

    def execute(self, sql):
        cursor = self.connection.cursor()
        cursor.execute(sql)
        return cursor

    def load(self, table, types, rows):
        names = (name.replace("`", "``") for name in types)
        columns = (f"`{name}` {kind}" for name, kind in zip(names, types.values(), strict=True))
        self.execute(f"CREATE TABLE {table} ({', '.join(columns)}) ENGINE = MyISAM")
        marks = ", ".join([self.placeholder] * len(types))
        self.connection.cursor().executemany(f"INSERT INTO {table} VALUES ({marks})", rows)


def _arrow(types, rows):
    arrow = library("pyarrow")
    columns = [
        arrow.array([row[position] for row in rows], _ARROW_TYPES.get(kind, "bool"))
        for position, kind in enumerate(types.values())
    ]
    return arrow.table(columns, names=[f"c{position}" for position in range(len(types))])


class DuckDB(Database):
    def load(self, table, types, rows):
        self.connection.register("given", _arrow(types, rows))
        names = ", ".join(map(quoted, types))
        self.connection.execute(f"CREATE TABLE {table} AS FROM given AS renamed({names})")


class Spark:
    def __init__(self, folder):
        self.session, self.folder = spark_session(), folder

    def load(self, table, types, rows):
        # From a file, as Spark would fold rows that it holds in memory without compiling the query.
        path = os.path.join(self.folder, f"{table}.parquet")
        library("pyarrow.parquet").write_table(_arrow(types, rows), path)
        kinds = (_SPARK_TYPES.get(kind, kind) for kind in types.values())
        schema = ", ".join(f"c{position} {kind}" for position, kind in enumerate(kinds))
        self.session.read.schema(schema).parquet(path).toDF(*types).createOrReplaceTempView(table)

    def execute(self, sql):
        return self.session.sql(sql)

    def query(self, sql):
        frame = self.execute(sql)
        return frame.columns, [tuple(row) for row in frame.collect()]


@contextmanager
def sqlite():
    with closing(sqlite3.connect(":memory:")) as connection:
        yield Database(connection)


@contextmanager
def duckdb():
    with library("duckdb").connect(config={"threads": 1}) as connection:
        yield DuckDB(connection)


@contextmanager
def spark():
    with tempfile.TemporaryDirectory() as folder:
        yield Spark(folder)


@contextmanager
def postgres():
    """A throwaway server that listens only on a socket in its own private folder."""
    psycopg = library("psycopg")
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    initdb, server = tool("initdb", *installed), tool("postgres", *installed)
    owner = {"user": "nobody"} if os.geteuid() == 0 else {}  # It will not run as root.
    with tempfile.TemporaryDirectory(prefix="treespec-") as folder:
        if owner:
            shutil.chown(folder, **owner)
        settings = ["--auth=trust", "--username=test", "--encoding=UTF8", "--locale=C", "--no-sync"]
        execute([initdb, "-D", "data", *settings], folder, **owner)
        command = [server, "-D", "data", "-k", folder, "-h", "", "-F", "-c", "jit=off"]
        with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL, **owner) as process:
            try:
                address = {"host": folder, "user": "test", "dbname": "postgres"}
                with _connected(psycopg, process, **address) as connection:
                    yield Database(connection, "%s")
            finally:
                process.terminate()


@contextmanager
def mysql():
    """A throwaway MariaDB, likewise, with the collation that Debian gives it."""
    pymysql, server = library("pymysql"), tool("mariadbd", "/usr/sbin")
    with tempfile.TemporaryDirectory(prefix="treespec-") as folder:
        socket = os.path.join(folder, "socket")
        command = [server, "--no-defaults", f"--datadir={folder}", f"--socket={socket}"]
        command += ["--skip-networking", "--skip-grant-tables", "--skip-innodb"]
        command += ["--default-storage-engine=MyISAM", "--character-set-server=utf8mb4"]
        command += ["--user=root"] if os.geteuid() == 0 else []
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            try:
                with _connected(pymysql, process, unix_socket=socket) as connection:
                    engine = MySQL(connection)
                    engine.execute("CREATE DATABASE scoring")
                    engine.execute("USE scoring")
                    yield engine
            finally:
                process.terminate()


def _connected(driver, process, **address):
    deadline = time.monotonic() + 60
    while True:
        try:
            return driver.connect(**address, autocommit=True)
        except driver.OperationalError:
            if process.poll() is not None or time.monotonic() > deadline:
                raise
            time.sleep(0.05)
