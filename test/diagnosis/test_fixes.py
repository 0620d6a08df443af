"""Applies the fixes and the next steps that a diagnosis prints, and diagnoses running jobs."""

import json
import shlex
import subprocess

import pytest
from scenarios import (
    DEDUPLICATED_CONTACTS,
    HOT_JOIN,
    SCENARIOS,
    run_partitioned_write,
    run_query,
    run_until_cancelled,
    simulate_work,
)

import unskew


def compute_checksum(frame, columns):
    return frame.selectExpr("count(*)", f"sum(decimal(hash({columns})))").first()


def run_script(spark, script, variable):
    scope = {"spark": spark}
    exec(script, scope)
    return scope[variable]


FULL_JOIN = HOT_JOIN.replace("LEFT", "FULL")
EMAIL_JOIN = f"SELECT * FROM sales LEFT JOIN ({DEDUPLICATED_CONTACTS}) ON lower(trim(email)) = address"
STORE_JOIN = "SELECT * FROM sales JOIN customers c ON store_id = c.id WHERE status = 'paid'"
LAG = "SELECT sale_id, lag(note) OVER (PARTITION BY customer_id ORDER BY sold_at) AS result FROM sales"


@pytest.mark.parametrize(
    ("name", "code_field", "original", "columns"),
    [
        ("full_join", "sparkSql", FULL_JOIN, "sale_id, note, name"),
        ("null_expression_key", "pyspark", EMAIL_JOIN, "sale_id, note, phone"),
        ("filter_selects_hot_key", "sparkSql", STORE_JOIN, "sale_id, note, name"),
        ("window", "sparkSql", LAG, "sale_id, result"),
    ],
)
def test_printed_fix_removes_finding(name, code_field, original, columns, record_log, diagnose_log):
    scenario = SCENARIOS[name]
    code = diagnose_log(record_log(scenario.run, scenario.settings))["findings"][0]["advice"][code_field]

    def build_fixed_frame(spark):
        spark.sql(DEDUPLICATED_CONTACTS).createOrReplaceTempView("right_input")
        return run_script(spark, code, "joined") if code_field == "pyspark" else spark.sql(code)

    def run_fix(spark, _):
        simulate_work(build_fixed_frame(spark))
        assert compute_checksum(build_fixed_frame(spark), columns) == compute_checksum(
            spark.sql(original), columns
        )

    findings = diagnose_log(record_log(run_fix, scenario.settings))["findings"]
    assert [finding["summary"] for finding in findings if finding["cause"] != "CAUSE_STRAGGLER"] == []


def test_rebalance_removes_write_finding(record_log, diagnose_log):
    settings = {"spark.sql.adaptive.advisoryPartitionSizeInBytes": "512k"}
    code = diagnose_log(record_log(run_partitioned_write, settings))["findings"][0]["remedyCode"]

    def apply_remedy(rows):
        scope = {"rows": rows}
        exec(code, scope)
        return scope["rows"]

    log = record_log(lambda spark, directory: run_partitioned_write(spark, directory, apply_remedy), settings)
    assert [f["summary"] for f in diagnose_log(log)["findings"] if f["cause"] != "CAUSE_STRAGGLER"] == []


def test_next_steps_name_hot_key_when_source_is_not_read(record_log, diagnose_log, capsys):
    scenario = SCENARIOS["filter_selects_hot_key"]
    finding = diagnose_log(record_log(scenario.run), "--no-profile")["findings"][0]
    assert (finding["hotKeys"], finding["filter"]) == ([], "status = 'paid'")

    reply = subprocess.run(
        [*shlex.split(finding["nextCommand"]), "--json"], check=True, stdout=subprocess.PIPE
    )
    assert json.loads(reply.stdout)["hotKeys"][0]["key"] == ["7"]
    record_log(lambda spark, _: exec(finding["nextPython"], {"spark": spark, "unskew": unskew}))
    assert "key '7'" in capsys.readouterr().out


def test_hung_job_is_diagnosed_from_its_session(record_log):
    diagnoses = []

    def run_and_diagnose(spark, directory):
        with unskew.Client() as client:
            run_until_cancelled(
                spark, directory, lambda: diagnoses.append(client.diagnose(spark, show=False))
            )

    record_log(run_and_diagnose)
    (diagnosis,) = diagnoses
    finding = diagnosis.findings[0]
    assert not diagnosis.complete
    assert (finding.cause, finding.operator, finding.key_columns) == ("KEY_SKEW", "JOIN", ["customer_id"])
    assert finding.hot_keys[0].key == 42
    assert finding.advice.plan.strategy != "plain"
    assert "42 holds" in repr(diagnosis)
    assert "<pre>" in diagnosis._repr_html_()


def test_secrets_are_not_returned(record_log, diagnose_log):
    secret = "hunter2-s3cr3t"

    def run_job(spark, _):
        spark.conf.set("spark.sql.catalog.prod.pass", secret)
        spark.sparkContext.setJobDescription(secret)
        spark.sparkContext.setLocalProperty("callSite.short", secret)
        sql = f"""SELECT note, name FROM sales LEFT JOIN customers c
                  ON md5(concat(customer_id, '{secret}')) = md5(concat(c.id, '{secret}'))
                  WHERE sha1(concat(note, '{secret}')) != '{secret}'"""
        simulate_work(spark.sql(sql))

    diagnosis = diagnose_log(record_log(run_job, {"spark.hadoop.fs.azure.sas": secret}))
    assert diagnosis["findings"][0]["keyColumns"] == [
        "md5(cast(concat(cast(customer_id as string), ?) as binary))"
    ]
    assert secret not in json.dumps(diagnosis)


FIVE_TABLE_MODEL = """with enriched as (
    select s.sale_id, s.note, c.name, k.phone, p.title, home.country
    from sales as s
    left join (select address, max(phone) as phone from contacts group by 1) as k
        on lower(trim(s.email)) = k.address
    left join products as p
        on s.sale_id = p.id
    left join customers as home
        on s.product_id = home.id
    left join customers as c
        on s.customer_id = c.id
)
select * from enriched
"""


def test_rewritten_model_has_a_small_diff_and_no_finding(record_log, diagnose_log):
    rewrites = []

    def run_original(spark, _directory):
        simulate_work(spark.sql(FIVE_TABLE_MODEL))
        conf = {"spark.sql.adaptive.advisoryPartitionSizeInBytes": "64k"}
        with unskew.Client() as client:
            rewrites.append(
                client.rewrite(spark, FIVE_TABLE_MODEL, broadcast_limit="16k", conf=conf, verify=True)
            )

    assert diagnose_log(record_log(run_original))["findings"][0]["operator"] == "OPERATOR_JOIN"
    assert [change.advice.verdict for change in rewrites[0].changes] == ["SPLIT_NULLS", "SALT"]
    assert len(rewrites[0].diff.splitlines()) <= 20
    findings = diagnose_log(record_log(run_query(rewrites[0].sql)))["findings"]
    assert [finding["summary"] for finding in findings if finding["cause"] != "CAUSE_STRAGGLER"] == []
