"""Tests the forms of the `on` argument, and keys whose types differ."""

import warnings

import pytest
from assertions import assert_same_frame, count_rows, get_physical_plan
from conftest import IS_SPARK_4
from pyspark.sql import functions as F

import unskew

NUMBER = "CASE WHEN id % 10 < 6 THEN 1 WHEN id % 10 < 9 THEN id % 12 END"
DAY = "date_add(DATE'2024-02-28', CAST({} AS INT))"


def create_tables(spark, left="{}", right="{}"):
    """Returns two DataFrames whose key k is the SQL template `left` or `right` applied to an integer."""
    return (
        spark.sql(f"SELECT id, {left.format(f'({NUMBER})')} AS k FROM range(0, 200, 1, 2)"),
        spark.sql(f"SELECT 9 - id AS id, {right.format('id')} AS k FROM range(0, 10, 1, 1)"),
    )


def assert_same_with_and_without_plan(client, monkeypatch, plain, *join, **options):
    left, right = join[:2]
    advice = client.advise(*join, strategy="salt", show=False, **options)
    assert_same_frame(client.join(*join, strategy="salt", fallback=False, **options), plain)
    with monkeypatch.context() as patch:
        patch.setenv("UNSKEW_DISABLE", "1")
        assert_same_frame(client.join(*join, **options), plain)
        assert_same_frame(unskew.apply(advice.plan, left, right), plain)


def test_on_accepts_column_equalities(client, spark, monkeypatch):
    a, b = create_tables(spark)
    renamed = b.toDF("an id", "my, key")
    for left, right, on in [
        (a, b, a.k == b.k),
        (a, b, b.id == a.k),
        (a, b, [a.k == b.id, b.k == a.id]),
        (a, renamed, a.k.eqNullSafe(renamed["my, key"])),
        (a.alias("k"), a.alias("id"), F.expr("k.K = id.id")),
    ]:
        plain = left.join(right, on, "left")
        assert_same_with_and_without_plan(client, monkeypatch, plain, left, right, on, "left")
    joined = client.join(a, b, a.k == b.k, "left", strategy="salt", verify="sample")
    assert count_rows(joined.select(a.id, b.k)) == count_rows(a.join(b, a.k == b.k, "left").select(a.id, b.k))


def test_condition_with_expressions_and_other_tests_is_salted(client, spark):
    a, b = create_tables(spark)
    equal = a.k == b.k
    for on, how in [
        (a.k + 1 == b.k, "left"),
        (equal & (a.id > 5), "left"),
        ([F.abs(b.k) == F.coalesce(a.k, F.lit(1)), (a.id > b.id) | (b.id == 3)], "inner"),
        (equal & a.id.eqNullSafe(b.id), "anti"),
        (a.k.eqNullSafe(b.k * 1), "full"),
    ]:
        with warnings.catch_warnings():
            warnings.simplefilter("error", unskew.FallbackWarning)
            joined = client.join(a, b, on, how, strategy="salt")
        assert "salt" in get_physical_plan(joined)
        assert_same_frame(joined, a.join(b, on, how))
        assert joined.select(a.id).columns == ["id"]


def test_condition_without_equality_falls_back_to_plain_join(client, spark):
    a, b = create_tables(spark)
    for on in [a.k < b.k, a.k == a.id, (a.k == b.k) | (a.id == b.id), None]:
        with pytest.warns(unskew.FallbackWarning, match="no condition|as a union"):
            joined = client.join(a, b, on)
        assert joined.sameSemantics(a.join(b, on, "inner"))
    with pytest.raises(unskew.InvalidError, match="no equality"):
        client.join(a, b, a.k < b.k, fallback=False)
    with pytest.raises(TypeError, match="on accepts names"):
        client.join(a, b, 7)


@pytest.mark.parametrize("key", ["array({})", "named_struct('f', {})", "make_dt_interval({})"])
def test_unsupported_key_type_falls_back_to_plain_join(client, classic_session, key):
    a, b = create_tables(classic_session, key, key)
    with pytest.warns(unskew.FallbackWarning, match="using the plain join"):
        assert_same_frame(client.join(a, b, "k", "left"), a.join(b, "k", "left"))


def test_self_join_supports_different_key_columns(client, spark, monkeypatch):
    a, _ = create_tables(spark)
    plain = a.alias("l").join(a.alias("r"), F.expr("l.k = r.id"), "left")
    assert_same_with_and_without_plan(client, monkeypatch, plain, a, a, {"k": "id"}, "left")


@pytest.mark.parametrize("typed", [DAY, "{} = 1", "CAST(CAST({} AS STRING) AS BINARY)"])
def test_string_key_coercion_matches_spark(client, spark, typed):
    left, right = create_tables(spark, f"CAST({typed} AS STRING)", typed)
    outer = "full" if IS_SPARK_4 or typed == DAY else "right"  # Spark 3.5 cannot merge the other key types
    for how, strategy in [(outer, "salt"), ("left", "split-hot-keys"), ("left", "split-nulls")]:
        joined = client.join(left, right, "k", how, strategy=strategy, stable=True, fallback=False)
        assert_same_frame(joined, left.join(right, "k", how))


def test_plan_matches_spark_after_date_format_changes(client, spark):
    plan = client.advise(
        *create_tables(spark, f"string({DAY})", DAY), "k", "left", strategy="salt", show=False
    ).plan
    left, right = create_tables(spark, f"date_format({DAY}, 'yyyy-M-d')", DAY)
    assert_same_frame(unskew.apply(plan, left, right), left.join(right, "k", "left"))
    with pytest.warns(unskew.FallbackWarning, match="not a date in canonical form"):
        assert_same_frame(client.join(left, right, "k"), left.join(right, "k"))


def test_join_falls_back_when_data_invalidates_plan(client, spark):
    def profile_and_join(left, right, **options):
        client.profile(left, table="drifting", key="k")
        client.profile(right, table="growing", key="k")
        return client.join(left, right, "k", "left", tables=("drifting", "growing"), **options)

    left, right = create_tables(spark, "string({})")
    padded, _ = create_tables(spark, "lpad({}, 2, '0')")
    grown = right.crossJoin(spark.range(100).select())
    forced = {"strategy": "broadcast", "broadcast_limit": "2kb"}
    profile_and_join(left, right, fallback=False, **forced)
    for changed, advice in [((padded, right), 'key_type="int"'), ((left, grown), "the broadcast_limit of")]:
        with pytest.warns(unskew.FallbackWarning, match=f"{advice}.*last good plan"):
            assert_same_frame(profile_and_join(*changed, **forced), changed[0].join(changed[1], "k", "left"))
        with pytest.raises(unskew.RefusedError, match=advice):
            profile_and_join(*changed, fallback=False, **forced)
    with pytest.raises(unskew.RefusedError, match=r'contains "--key-type int", .* with key_type="int" or'):
        client.advise(left.withColumn("k", F.lit("--key-type int")), right, "k")


def test_key_type_applies_to_plain_join(client, spark, monkeypatch):
    left, right = create_tables(spark, "{}", "IF({0} = 1, '01', string({0}))")
    plain = left.join(right, left.k.cast("string") == right.k, "left")
    assert count_rows(plain) != count_rows(left.join(right, left.k == right.k, "left"))
    assert_same_with_and_without_plan(client, monkeypatch, plain, left, right, "k", "left", key_type="string")
    with pytest.warns(unskew.FallbackWarning, match="as doubles"):
        client.join(*create_tables(spark, "CAST({} AS DECIMAL(38, 0))", "string({})"), "k")


def test_padded_and_collated_keys_are_rejected(client, spark, tmp_path):
    texts = create_tables(spark, "string({})", "string({})")
    plan = client.advise(*texts, "k", "left", strategy="salt", show=False).plan

    def create_char_table(name, frame, width):
        spark.sql(
            f"CREATE TABLE {name} (id BIGINT, k CHAR({width})) USING parquet LOCATION '{tmp_path / name}'"
        )
        frame.write.insertInto(name)
        return spark.table(name)

    try:
        left = create_char_table("padded_left", texts[0], 5)
        same, wider = (
            create_char_table("padded_same", texts[1], 5),
            create_char_table("padded_wider", texts[1], 9),
        )
        assert_same_frame(client.join(left, same, "k", strategy="salt", fallback=False), left.join(same, "k"))
        with pytest.raises(unskew.InvalidError, match="rtrim both"):
            client.advise(left, wider, "k")
        with pytest.raises(unskew.InvalidError, match=r"char\(5\) on the left and char\(9\)"):
            unskew.apply(plan, left, wider)
    finally:
        for table in spark.catalog.listTables(pattern="padded*"):
            spark.sql(f"DROP TABLE {table.name}")
    if not IS_SPARK_4:
        return
    with pytest.raises(unskew.InvalidError, match="UTF8_LCASE"):
        unskew.apply(plan, *(side.withColumn("k", F.collate("k", "UTF8_LCASE")) for side in texts))


def test_join_accepts_one_stream_and_rejects_two(client, classic_session, tmp_path):
    left, right = create_tables(classic_session)
    left.write.parquet(str(tmp_path / "in"))
    stream = classic_session.readStream.schema(left.schema).parquet(str(tmp_path / "in"))
    client.profile(left, table="events", key="k")

    joined = client.join(stream, right, "k", "left", tables=("events", None), strategy="salt", fallback=False)
    writer = joined.writeStream.trigger(availableNow=True).option(
        "checkpointLocation", str(tmp_path / "state")
    )
    writer.start(format="memory", queryName="out").awaitTermination()
    assert count_rows(classic_session.table("out")) == count_rows(left.join(right, "k", "left"))
    classic_session.catalog.dropTempView("out")

    with pytest.raises(unskew.InvalidError, match="a stream cannot be profiled"):
        client.join(stream, right, "k")
    with pytest.warns(unskew.FallbackWarning, match="two streams"):
        client.join(stream, stream, "k", tables=("events", "events"))


def test_key_type_int_applies_to_two_text_keys(client, spark, monkeypatch):
    left, right = create_tables(spark, "lpad({}, 3, '0')", "string({})")
    plain = left.join(right, left.k.cast("bigint") == right.k.cast("bigint"))
    assert plain.count() > 0
    assert_same_with_and_without_plan(client, monkeypatch, plain, left, right, "k", key_type="int")
