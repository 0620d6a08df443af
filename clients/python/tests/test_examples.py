"""Runs the examples, and installs unskew from a wheel and with `go install`."""

import json
import os
import subprocess
import sys
import sysconfig

from conftest import ROOT


def run_command(*command, **options):
    process = subprocess.run(command, capture_output=True, text=True, **options)
    assert process.returncode == 0, process.stderr
    return process.stdout


def test_curl_grpcurl_and_go_examples_run(start_server):
    server = start_server()
    hot, advice = (
        json.loads(line) for line in run_command(ROOT / "examples/curl.sh", server.url).split("\n") if line
    )
    assert (hot["hotKeys"][0]["key"], hot["hotKeys"][0]["rows"]) == (["C1"], "900")
    assert advice["verdict"] == "VERDICT_BROADCAST"
    assert (
        json.loads(run_command(ROOT / "examples/grpcurl.sh", server.address))["hotKeys"][0]["rows"] == "9000"
    )
    assert (
        run_command("go", "run", "./examples/gopipeline", server.address, cwd=ROOT)
        == "crawler has 25% of 100000 clicks\n"
    )


def test_wheel_runs_example_without_server_or_go(tmp_path, monkeypatch):
    monkeypatch.delenv("UNSKEW_BINARY")
    run_command(
        sys.executable,
        "-m",
        "build",
        "--wheel",
        "--no-isolation",
        "--outdir",
        tmp_path,
        ROOT / "clients/python",
    )
    # The virtual environment inherits the dependencies, so the test requires no package index.
    run_command(sys.executable, "-m", "venv", "--without-pip", "--system-site-packages", tmp_path / "env")
    python = tmp_path / "env/bin/python"
    run_command(python, "-m", "pip", "install", "--no-index", *tmp_path.glob("*.whl"))

    tools = tmp_path / "tools"  # a PATH directory with only the programs that Spark's scripts run
    tools.mkdir()
    for name in ("bash", "dirname", "env", "grep", "ps", "uname"):
        (tools / name).symlink_to(run_command("which", name).strip())
    minimal_environment = {
        "PATH": f"{python.parent}:{tools}",
        "HOME": str(tmp_path),
        "JAVA_HOME": os.environ["JAVA_HOME"],
        "SPARK_HOME": f"{sysconfig.get_path('purelib')}/pyspark",
        "SPARK_LOCAL_IP": "127.0.0.1",
        "PYSPARK_SUBMIT_ARGS": "-c spark.ui.enabled=false -c spark.sql.shuffle.partitions=8 pyspark-shell",
    }
    job = tmp_path / "job.py"
    job.write_bytes((ROOT / "examples/pyspark_job.py").read_bytes())
    output = run_command(python, job, env=minimal_environment, cwd=tmp_path)
    assert output.startswith("BROADCAST: ")
    assert output.endswith("500,000 rows, verified against the plain join\n")
    assert "advise" in run_command("unskew", "--help", env=minimal_environment, cwd=tmp_path)


def test_go_install_builds_from_git_url(tmp_path):
    module = "github.com/unskew/unskew"
    git = ["git", f"--git-dir={tmp_path}/unskew.git", "-c", "user.name=test", "-c", "user.email=test@invalid"]
    run_command(*git, "init", "--bare")
    run_command(*git, f"--work-tree={ROOT}", "add", "--all", cwd=ROOT)
    run_command(*git, f"--work-tree={ROOT}", "commit", "--message=The working tree", cwd=ROOT)
    commit = run_command(*git, "rev-parse", "HEAD").strip()
    git_environment = os.environ | {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": f"url.file://{tmp_path}/unskew.git.insteadOf",
        "GIT_CONFIG_VALUE_0": f"https://{module}",
        "GIT_ALLOW_PROTOCOL": "file",
        "GOPRIVATE": module,
        "GOBIN": str(tmp_path),
    }
    run_command("go", "install", f"{module}/cmd/unskew@{commit}", env=git_environment, cwd=tmp_path)
    assert "Verified" in run_command(tmp_path / "unskew", "demo", env={"HOME": str(tmp_path)}, cwd=tmp_path)
