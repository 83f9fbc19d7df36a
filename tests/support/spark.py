"""One local Spark session for all tests. Mark its users ``@pytest.mark.xdist_group("spark")``."""

import atexit
import os
import shutil
import sys
import tempfile
from functools import cache

from tests.support.paths import absent, library


@cache
def spark_session():
    """The session, on loopback and with no web page. It ends when the test process does."""
    sql = library("pyspark.sql")
    if not shutil.which("java") and "JAVA_HOME" not in os.environ:
        absent("Spark needs Java, which is not installed")
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    os.environ["PYSPARK_PYTHON"] = sys.executable
    folder = tempfile.mkdtemp(prefix="treespec-spark-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "2g",
        # Short jobs end before the optimising compiler would pay for itself.
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.warehouse.dir": folder,
    }
    session = sql.SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    atexit.register(session.stop)
    return session
