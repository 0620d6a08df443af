"""Defines the fixtures that write the tables, run a scenario on Spark and diagnose its log."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from application import start_application
from scenarios import SETTINGS, create_views, write_tables

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT / "clients" / "python" / "src"))


@pytest.fixture(scope="session", autouse=True)
def binary_path(tmp_path_factory):
    path = os.environ.get("UNSKEW_BINARY")
    if not path:
        path = str(tmp_path_factory.mktemp("bin") / "unskew")
        subprocess.run(["go", "build", "-o", path, "./cmd/unskew"], cwd=ROOT, check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("UNSKEW_SERVER", raising=False)
        patch.setenv("UNSKEW_BINARY", path)
        patch.setenv("UNSKEW_DB", str(tmp_path_factory.mktemp("registry") / "registry.db"))
        patch.setenv("PATH", f"{Path(path).parent}{os.pathsep}{os.environ['PATH']}")
        yield path


@pytest.fixture(scope="session")
def data_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("data")
    with start_application(tmp_path_factory.mktemp("setup") / "log", {}) as spark:
        write_tables(spark, directory)
    return directory


@pytest.fixture
def record_log(data_directory, tmp_path_factory):
    """Returns a function that calls run(spark, directory) in a new application, and returns its log."""

    def run_application(run, settings=None):
        shutil.rmtree(data_directory / "written", ignore_errors=True)
        log_directory = tmp_path_factory.mktemp("application") / "log"
        with start_application(log_directory, SETTINGS | (settings or {})) as spark:
            create_views(spark, data_directory)
            run(spark, str(data_directory))
        return log_directory

    return run_application


@pytest.fixture
def diagnose_log(binary_path):
    def run_diagnose_command(log, *flags):
        command = [binary_path, "diagnose", log, "--json", "--min-duration=1s", *flags]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)

    return run_diagnose_command
