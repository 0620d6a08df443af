import os
import random
import subprocess
import sys
import threading
from datetime import date, datetime, timezone
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import ROOT

import unskew

ROWS = 300_000
TABLE = pa.table(
    {
        "id": range(ROWS),
        "customer": [
            "a rather long hot key" if i % 2 else None if i % 10 == 0 else f"c{i % 100}" for i in range(ROWS)
        ],
        "note": ["n" * 200] * ROWS,
    }
)


@pytest.mark.parametrize(
    "create_data",
    [
        lambda: TABLE,
        lambda: TABLE.to_reader(1000),
        lambda: TABLE.to_pandas(),
        lambda: TABLE.to_pandas().astype({"customer": "category"}),
        lambda: pl.from_arrow(TABLE),
        lambda: pl.from_arrow(TABLE).with_columns(pl.col("customer").cast(pl.Categorical)),
        lambda: duckdb.from_arrow(TABLE),
    ],
    ids=["pyarrow", "reader", "pandas", "categorical", "polars", "polars-categorical", "duckdb"],
)
def test_profile_accepts_arrow_stream_types(client, create_data):
    profile = client.profile(create_data(), table="streamed", key="Customer", min_share=0.1)
    assert (profile.rows, profile.null_rows, profile.distinct_keys) == (ROWS, ROWS // 10, 41)
    assert [(hot.key, hot.rows) for hot in profile.hot_keys] == [("a rather long hot key", ROWS // 2)]
    # Only the key column is streamed, but the size estimate covers every column.
    assert client.advise("streamed", "streamed", "customer").message.inputs[0].bytes > 200 * ROWS


def test_profile_handles_object_nested_empty_and_invalid_inputs(client):
    objects = pd.DataFrame({"k": [1, 1, 2], "anything": [object(), "x", 3]})
    assert client.profile(objects, table="t", key="k", store=False).hot_keys[0].key == 1
    nested = pa.table({"user": [{"id": 7}, {"id": 7}, None]})
    assert client.profile(nested, table="t", key="user.id", store=False).hot_keys[0].key == 7
    assert client.profile(TABLE.slice(0, 0), table="t", key="id", store=False).rows == 0
    with pytest.raises(unskew.InvalidError, match="the columns are id, customer, note"):
        client.profile(TABLE, table="t", key="client")
    with pytest.raises(TypeError, match="Arrow stream"):
        client.profile([1, 2], table="t", key="k")


def test_failed_stream_stores_no_profile(client):
    def generate_batches():
        yield from TABLE.to_batches(ROWS // 2)
        raise OSError("simulated read error")

    with pytest.raises(OSError, match="simulated read error"):
        client.profile(
            pa.RecordBatchReader.from_batches(TABLE.schema, generate_batches()), table="cut", key="id"
        )
    with pytest.raises(unskew.NotFoundError):
        client.hot_keys("cut", "id")


VALUES = {
    "long": 9007199254740993,
    "text": "007",
    "binary": b"\xff\x00",
    "decimal": Decimal("12.50"),
    "day": date(2024, 2, 29),
    "instant": datetime(2024, 3, 10, 2, 30, 0, 250000, timezone.utc),
    "flag": False,
    "real": 0.1,
}


def test_hot_keys_are_typed(client):
    values = VALUES | {"local": datetime(2024, 3, 10, 2, 30)}
    table = pa.table({name: [value, value, None] for name, value in values.items()})
    for name, value in values.items():
        client.profile(table, table="typed", key=name)
        (actual,) = client.hot_keys("typed", name)
        assert (type(actual), str(actual)) == (type(value), str(value))
    client.profile(table, table="typed", key=["text", "day"])
    assert client.hot_keys("typed", ["text", "day"]) == [("007", date(2024, 2, 29))]


def test_spark_and_local_profiles_match(client, spark, tmp_path):
    table = pa.table({name: [value, value, None] for name, value in VALUES.items()})
    pq.write_table(table, tmp_path / "typed.parquet")
    frame = spark.read.parquet(str(tmp_path / "typed.parquet"))
    profile = client.profile(frame, table="on_spark", key=list(VALUES))
    assert (profile.rows, profile.null_rows, profile.exact) == (3, 1, True)
    assert profile.hot_keys == client.profile(table, table="t", key=list(VALUES), store=False).hot_keys
    for name, value in zip(VALUES, profile.hot_keys[0].key, strict=True):
        frame = frame.where(frame[name].isin([value]))
    assert frame.count() == 2


@pytest.mark.parametrize("keys", [3, 7500])
@pytest.mark.parametrize("deterministic", [True, False])
def test_expensive_frame_is_scanned_once(client, classic_session, keys, deterministic):
    from pyspark.sql import functions as F

    read_count = classic_session.sparkContext.accumulator(0)
    key = F.udf(lambda i: read_count.add(1) or (i % 2 and i // 8 % keys), "long", useArrow=False)
    key = key if deterministic else key.asNondeterministic()
    profile = client.profile(
        classic_session.range(60_000, numPartitions=12).select(key("id").alias("k")), table="t", key="k"
    )
    assert (profile.rows, profile.hot_keys[0].rows) == (60_000, 30_000 + 30_000 // keys)
    assert 60_000 <= read_count.value < 90_000  # one full scan plus the row sample


def test_query_plan_is_not_sent_to_server(client, spark, tmp_path, monkeypatch):
    keys = random.Random(1).choices(range(100_000), k=20_000)
    pq.write_table(pa.table({"k": keys, "note": ["n"] * 20_000}), tmp_path / "t.parquet")
    requests, run_queries = [], unskew._frames.run_queries
    monkeypatch.setattr(
        unskew._frames, "run_queries", lambda *args: requests.append(args[1]) or run_queries(*args)
    )
    queries, sql = [], spark.sql
    monkeypatch.setattr(spark, "sql", lambda text, args: queries.append(text) or sql(text, args))

    frame = spark.read.parquet(str(tmp_path / "t.parquet")).where("note != 'a secret'")
    assert client.profile(frame, table="t", key="k", store=False).rows == 20_000
    assert queries[-3].startswith("EXPLAIN") and "getbit(" in queries[-1]  # the bucket filter ran
    assert b"a secret" not in requests[0].SerializeToString()


def test_parts_from_spark_and_from_arrow_merge(client, classic_session):
    client.profile(pa.table({"k": [1, 1, 2]}), table="daily", key="k", part="day1")
    for _ in range(2):
        client.profile(
            classic_session.sql("SELECT 2 AS k FROM range(4)"), table="daily", key="k", part="day2"
        )
    assert [(hot.key, hot.rows) for hot in client.get_profile("daily", "k").hot_keys] == [(2, 5), (1, 2)]
    assert client.hot_keys("daily", "k", last=1) == [2]


def test_advice_html_escapes_keys(client):
    table = pa.table({"k": ["<script>"] * 5000})
    advice = client.advise(table, pl.from_arrow(table), on="k", show=False)
    assert advice.verdict == "EXPLOSION" and advice.message.output_rows.estimate == 25_000_000
    assert "<script>" in str(advice)
    assert "<script>" not in advice._repr_html_() and "&lt;script&gt;" in advice._repr_html_()


def test_advice_labels_estimated_counts(client):
    small, large = (pa.table({"k": range(keys)}) for keys in (10, 200_000))
    text = str(client.advise(small, large, on="k", show=False))
    assert "a NULL key, 10 keys" in text and "a NULL key, about " in text
    assert "output: exactly 10 rows" in str(client.advise(small, small, on="k", show=False))
    assert "rows (95%: " in str(client.advise(large, large, on="k", show=False))
    skewed = pa.table({"k": [1] * 5000 + list(range(200_000))})
    text = str(client.advise(skewed, small, on="k", strategy="salt", show=False))
    assert "key '1': about 5,001 rows on the left, 1 on the right" in text


def test_client_authenticates_with_token_over_tls(start_server, tmp_path, monkeypatch):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=unskew"]
    command += ["-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    server = start_server("--token=secret", f"--tls-cert={cert}", f"--tls-key={key}")
    with pytest.raises(unskew.DeniedError):
        unskew.Client(server.address, token="guess", ca_file=cert).hot_keys("t", "id")
    for name, value in {"SERVER": server.address, "TOKEN": "secret", "TLS_CA": str(cert)}.items():
        monkeypatch.setenv(f"UNSKEW_{name}", value)
    assert unskew.Client().profile(TABLE, table="t", key="id").rows == ROWS


def test_call_is_retried_across_server_restart(start_server):
    server = start_server()
    server.stop()
    restart = threading.Timer(0.1, server.start)
    restart.start()
    assert unskew.Client(server.address).profile(TABLE, table="t", key="id").revision == 1
    restart.join()


def test_private_server_persists_db_and_exits_with_parent(tmp_path):
    script = (
        "import os, sys, pyarrow, unskew; client = unskew.Client(db=sys.argv[1]); "
        "client.profile(pyarrow.table({'k': [5, 5]}), table='t', key='k'); os._exit(0)"
    )
    environment = os.environ | {"PYTHONPATH": str(ROOT / "clients/python/src"), "TMPDIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script, tmp_path / "kept.db"], env=environment, check=True)
    with unskew.Client(db=tmp_path / "kept.db") as client:  # fails if the first server has the file lock
        assert client.hot_keys("t", "k") == [5]


def test_error_names_option_as_python_argument(client):
    with pytest.raises(unskew.InvalidError, match=r"\bmin_share\b") as caught:
        client.profile(TABLE.slice(0, 10), table="t", key="id", min_share=0.00001)
    assert "--" not in str(caught.value)
