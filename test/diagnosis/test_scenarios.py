"""Runs each scenario on Spark, and checks the diagnosis of its event log."""

import itertools

import pytest
from scenarios import SCENARIOS

# The scenarios rotate through every layout and codec that Spark writes.
LOG_FORMATS = [
    {
        "spark.eventLog.rolling.enabled": rolling,
        "spark.eventLog.compress": str(codec is not None).lower(),
        "spark.eventLog.compression.codec": codec or "zstd",
    }
    for rolling in ("true", "false")
    for codec in ("zstd", "lz4", "snappy", "lzf", None)
]
LOG_FORMAT_BY_SCENARIO = dict(zip(SCENARIOS, itertools.cycle(LOG_FORMATS)))


@pytest.mark.parametrize("name", [name for name, scenario in SCENARIOS.items() if scenario.cause])
def test_top_finding_has_cause_operator_and_key(name, record_log, diagnose_log):
    scenario = SCENARIOS[name]
    diagnosis = diagnose_log(record_log(scenario.run, scenario.settings | LOG_FORMAT_BY_SCENARIO[name]))
    assert diagnosis["complete"]
    finding = diagnosis["findings"][0]
    assert (finding["cause"], finding["operator"], finding["keyColumns"]) == (
        f"CAUSE_{scenario.cause}",
        f"OPERATOR_{scenario.operator}",
        scenario.key,
    )
    if scenario.hot_value == []:
        assert int(finding["nullRows"]) > int(finding["rows"]) / 2
    elif scenario.hot_value:
        assert finding["hotKeys"][0]["key"] == scenario.hot_value
    if scenario.aqe_code:
        assert finding["aqe"]["code"] == scenario.aqe_code
    if scenario.operator == "JOIN" and scenario.cause == "KEY_SKEW":
        assert finding["advice"]["plan"]["strategy"] != "plain"


@pytest.mark.parametrize("name", [name for name, scenario in SCENARIOS.items() if not scenario.cause])
def test_healthy_job_has_nothing_to_fix(name, record_log, diagnose_log):
    scenario = SCENARIOS[name]
    diagnosis = diagnose_log(record_log(scenario.run, scenario.settings | LOG_FORMAT_BY_SCENARIO[name]))
    assert diagnosis["taskCount"] > 10
    # A busy machine can delay a task by a second, which is a straggler and not skew.
    assert {finding["cause"] for finding in diagnosis["findings"]} <= {"CAUSE_STRAGGLER"}
