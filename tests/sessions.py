"""Spark in one process, with separate executors, or behind a Connect server. All on loopback."""

import os
import signal
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pyspark
from pyspark.sql import SparkSession

from tests.deployment.executors import bare_python, environment

MODES = ("local", "local-cluster", "connect")
SPARK_HOME = Path(pyspark.__file__).parent
# These JVMs end before an optimising compiler or a concurrent collector would pay for itself.
SHORT_LIVED_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
SETTINGS = {
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.executor.extraJavaOptions": SHORT_LIVED_JVM,
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.shuffle.partitions": "2",
    "spark.sql.execution.arrow.pyspark.enabled": "true",
    "spark.sql.execution.arrow.localRelationThreshold": "0",
}


def _event_log(folder):
    (events := folder / "events").mkdir()
    return {
        "spark.eventLog.enabled": "true",
        "spark.eventLog.dir": str(events),
        "spark.eventLog.compress": "false",
        "spark.eventLog.rolling.enabled": "false",
    }


def classic_spark(master, **settings):
    os.environ.setdefault("SPARK_HOME", str(SPARK_HOME))
    os.environ.setdefault("SPARK_SCALA_VERSION", "2.13" if pyspark.__version__ >= "4" else "2.12")
    spark = SparkSession.builder.master(master).config(map=SETTINGS | settings).getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    return spark


@contextmanager
def running_spark(mode, folder, executors=None):
    """``executors`` is the Python of another environment, by its absolute path."""
    if mode == "connect":
        with _connect_server(folder, executors) as port:
            spark = SparkSession.builder.remote(f"sc://127.0.0.1:{port}").getOrCreate()
            yield spark
            spark.stop()
    else:
        os.environ["SPARK_WORKER_DIR"] = str(folder)
        if executors:
            os.environ["PYSPARK_PYTHON"] = str(executors)
        master = "local[2]" if mode == "local" else "local-cluster[2,1,1024]"
        spark = classic_spark(master, **_event_log(folder))
        yield spark
        spark.stop()


@contextmanager
def _connect_server(folder, python):
    """By default it has never heard of this package, like a shared server."""
    home = _spark_home(python) if python else SPARK_HOME
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = SETTINGS | {
        **_event_log(folder),
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": port,
    }
    command = [
        home / "bin/spark-submit",
        *("--master", "local[2]"),
        *("--class", "org.apache.spark.sql.connect.service.SparkConnectServer"),
        *(f"--conf={key}={value}" for key, value in settings.items()),
        "spark-internal",
    ]
    variables = environment(
        PYSPARK_PYTHON=python or bare_python(folder / "python"), SPARK_HOME=home
    )
    log = folder / "connect.log"
    with log.open("w") as output:
        server = subprocess.Popen(
            command, cwd=folder, env=variables, stdout=output, stderr=output, start_new_session=True
        )
    try:
        deadline = time.monotonic() + 120
        while not _listens(port):
            assert server.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        yield port
    finally:
        os.killpg(server.pid, signal.SIGTERM)
        server.wait()


def _spark_home(python):
    code = "import pyspark; print(*pyspark.__path__)"
    return Path(subprocess.check_output([python, "-c", code], text=True).strip())


def _listens(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0
