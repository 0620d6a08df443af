"""Tests invalid client settings, the file mode of saved plans, and compatibility with release 1 plans."""

from pathlib import Path

import pytest
from assertions import assert_same_frame

import unskew

RELEASE_PLAN = Path(__file__).parents[3] / "cmd/unskew/testdata/release-1/plan.json"


@pytest.mark.parametrize("value", ["no", "off", "yes"])
def test_invalid_boolean_variable_raises(monkeypatch, value):
    monkeypatch.setenv("UNSKEW_PLAINTEXT", value)
    with pytest.raises(unskew.InvalidError, match="UNSKEW_PLAINTEXT"):
        unskew.Client("127.0.0.1:1")


def test_invalid_token_emits_configuration_warning(start_server, classic_session):
    client = unskew.Client(start_server("--token=right").address, token="wrong")
    table = classic_session.range(3)
    with pytest.warns(unskew.ConfigurationWarning, match="configuration error.*token"):
        assert client.join(table, table, "id", tables=("a", "b")).count() == 3


def test_saved_plan_has_mode_0600(client, classic_session, tmp_path):
    table = classic_session.range(3)
    client.advise(table, table, "id", show=False).plan.save(tmp_path / "plan.json")
    assert (tmp_path / "plan.json").stat().st_mode & 0o777 == 0o600


def test_apply_runs_release_1_plan(classic_session):
    orders = classic_session.sql(
        "SELECT string(id) AS id, if(id < 60, 'C1', NULL) AS customer FROM range(100)"
    )
    customers = classic_session.sql("SELECT concat('C', id) AS customer, string(id) AS name FROM range(3)")
    assert_same_frame(
        unskew.apply(RELEASE_PLAN, orders, customers), orders.join(customers, "customer", "left")
    )
