"""Defines the shared fixtures: the unskew binary, and classic and Connect Spark sessions in one JVM."""

import contextlib
import json
import os
import socket
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pyarrow.parquet as pq
import pyspark
import pytest
from pyspark.sql import SparkSession
from warehouse import write_tables

import unskew

pytest.register_assert_rewrite("assertions")

ROOT = Path(__file__).parents[3]
SETTINGS = {
    "spark.sql.shuffle.partitions": "4",
    "spark.sql.autoBroadcastJoinThreshold": "-1",
    "spark.sql.session.timeZone": "America/New_York",
    # Whole-stage code generation is slower than interpreted execution on these small tables.
    "spark.sql.codegen.wholeStage": "false",
}
# SCALED_SETTINGS divides Spark's default size thresholds by 1,024, and runs one task per partition.
SCALED_SETTINGS = {
    "spark.sql.shuffle.partitions": "16",
    "spark.sql.autoBroadcastJoinThreshold": "-1",
    "spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes": "256k",
    "spark.sql.adaptive.advisoryPartitionSizeInBytes": "64k",
    "spark.sql.adaptive.coalescePartitions.enabled": "false",
}
# PySpark includes the Spark Connect server from 4.0.
IS_SPARK_4 = not pyspark.__version__.startswith("3.")


def find_free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture(scope="session", autouse=True)
def binary_path(tmp_path_factory) -> Iterator[str]:
    path = os.environ.get("UNSKEW_BINARY")
    if not path:
        path = str(tmp_path_factory.mktemp("bin") / "unskew")
        subprocess.run(["go", "build", "-o", path, "./cmd/unskew"], cwd=ROOT, check=True)
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("UNSKEW_") and name != "UNSKEW_TOOLS"]:
            patch.delenv(name)
        patch.setenv("UNSKEW_BINARY", path)
        patch.setenv("UNSKEW_PLAN_CACHE", str(tmp_path_factory.mktemp("plans")))
        yield path


@pytest.fixture(scope="session")
def client(binary_path) -> Iterator[unskew.Client]:
    with unskew.Client() as private:
        yield private


class Server:
    """An `unskew serve` process that keeps its port across restarts."""

    def __init__(self, binary_path: str, directory: Path, *flags: str) -> None:
        self.address = f"127.0.0.1:{find_free_port()}"
        self.command = [binary_path, "serve", "--json", "--exit-with-stdin", f"--grpc={self.address}"]
        self.command += ["--http=127.0.0.1:0", f"--db={directory / 'store.db'}", *flags]
        self.start()

    def start(self) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(self.command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        self.url = json.loads(self.process.stdout.readline())["url"]

    def stop(self) -> None:
        if self.process.returncode is None:
            self.process.kill()
            self.process.communicate()


@pytest.fixture
def start_server(binary_path, tmp_path):
    servers = []

    def start_server_with_flags(*flags):
        servers.append(Server(binary_path, tmp_path, *flags))
        return servers[-1]

    yield start_server_with_flags
    for server in servers:
        server.stop()


@pytest.fixture(scope="session")
def classic_session(tmp_path_factory) -> Iterator[SparkSession]:
    settings = SETTINGS | {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xmn400m",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        "spark.shuffle.sort.bypassMergeThreshold": "1",
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin" if IS_SPARK_4 else "",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": str(find_free_port()),
    }
    session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session
    session.stop()


@pytest.fixture(scope="session")
def connect_session(classic_session) -> Iterator[SparkSession]:
    from pyspark.sql.connect.session import SparkSession as ConnectSession

    port = classic_session.conf.get("spark.connect.grpc.binding.port")
    session = ConnectSession.builder.remote(f"sc://127.0.0.1:{port}").create()
    for name, value in SETTINGS.items():
        session.conf.set(name, value)
    os.environ.pop("SPARK_CONNECT_MODE_ENABLED", None)
    yield session
    session.stop()


@pytest.fixture(params=["classic", "connect"] if IS_SPARK_4 else ["classic"])
def spark(request, monkeypatch) -> SparkSession:
    session = request.getfixturevalue(f"{request.param}_session")
    if request.param == "connect":  # pyspark.sql.functions dispatches on this variable
        monkeypatch.setenv("SPARK_CONNECT_MODE_ENABLED", "1")
    return session


@pytest.fixture
def apply_settings(spark):
    """Returns a context manager that applies a dict of Spark settings to `spark`, and
    restores them on exit.
    """

    @contextlib.contextmanager
    def override_settings(settings):
        previous_settings = {name: spark.conf.get(name, None) for name in settings}
        for name, value in settings.items():
            spark.conf.set(name, value)
        try:
            yield
        finally:
            for name, value in previous_settings.items():
                if value is None:
                    spark.conf.unset(name)
                else:
                    spark.conf.set(name, value)

    return override_settings


@pytest.fixture
def scaled_settings(apply_settings):
    with apply_settings(SCALED_SETTINGS):
        yield SCALED_SETTINGS


@pytest.fixture
def advice_log(monkeypatch):
    """Returns a list to which each return value of Client._request_advice is appended."""
    results = []
    request_advice = unskew.Client._request_advice

    def record_advice(*arguments):
        results.append(request_advice(*arguments))
        return results[-1]

    monkeypatch.setattr(unskew.Client, "_request_advice", record_advice)
    return results


@pytest.fixture(scope="session")
def warehouse_paths(tmp_path_factory):
    return write_tables(tmp_path_factory.mktemp("tables"))


@pytest.fixture
def warehouse(spark, warehouse_paths, apply_settings):
    """Creates a view of each table in warehouse.py, and scales Spark's thresholds to them."""
    for name, path in warehouse_paths.items():
        columns = [
            f"{field.name} {'string' if field.type == 'string' else 'long'}" for field in pq.read_schema(path)
        ]
        spark.read.schema(", ".join(columns)).parquet(path).createOrReplaceTempView(name)
    with apply_settings(
        SCALED_SETTINGS
        | {"spark.sql.shuffle.partitions": "12", "spark.sql.codegen.factoryMode": "NO_CODEGEN"}
    ):
        yield
    for name in warehouse_paths:
        spark.catalog.dropTempView(name)
