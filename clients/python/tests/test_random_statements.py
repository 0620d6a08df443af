"""Tests that a rewrite keeps the rows of seeded random statements, whatever hot keys their plans have."""

import itertools
import os
import random
import warnings

import pyarrow as pa
import pytest
from assertions import assert_same_frame

import unskew
from unskew import _frame_advice

SEED_COUNT = int(os.environ.get("RANDOM_STATEMENT_COUNT", "12"))
KEY_VALUES = [None, 0, 1, 2, 3, 4]
JOIN_TYPES = ["INNER", "LEFT", "LEFT", "RIGHT", "FULL", "LEFT SEMI", "LEFT ANTI"]
TABLES = ["t0", "t1", "t2"]


class StatementGenerator:
    """Generates queries with the columns id, a and b, over tables that have the same columns."""

    def __init__(self, generator):
        self.generator = generator
        self.aliases = (f"r{i}" for i in itertools.count())
        self.ctes = []

    def generate_relation(self, depth):
        if depth == 0 or self.generator.random() < 0.7:
            return self.generator.choice(TABLES)
        query = self.generate_query(depth - 1)
        if self.generator.random() < 0.5:
            return f"({query})"
        self.ctes.append(f"cte{len(self.ctes)} AS ({query})")
        return f"cte{len(self.ctes) - 1}"

    def generate_condition(self, visible, right):
        choose = self.generator.choice
        left = choose(visible)
        key = choose(["{}.a", "{}.b", "{}.a", "coalesce({}.a, 1)", "{}.b % 3"]).format(left)
        equality = choose([" = ", " = ", " <=> "]).join(
            self.generator.sample([key, f"{right}.{choose('ab')}"], 2)
        )
        extra = [f"{left}.b = {right}.b", f"{right}.id > 3", f"{left}.id > 2", f"{left}.id < {right}.id"]
        return " AND ".join([equality, *self.generator.sample(extra, choose([0, 0, 1]))])

    def generate_query(self, depth, has_star=False):
        choose = self.generator.choice
        visible = [next(self.aliases)]
        from_clause, filters = f"{self.generate_relation(depth)} {visible[0]}", []
        style = choose(["on", "on", "on", "using", "comma"])
        for index in range(choose([1, 2])):
            alias, how = next(self.aliases), choose(JOIN_TYPES)
            relation = f"{self.generate_relation(depth)} {alias}"
            if style == "comma":
                from_clause, how = f"{from_clause}, {relation}", "INNER"
                filters.append(self.generate_condition(visible, alias))
            elif style == "using" and index == 0:
                from_clause += f"\n{how} JOIN {relation} USING ({choose(['a', 'a, b'])})"
            else:
                from_clause += f"\n{how} JOIN {relation} ON {self.generate_condition(visible, alias)}"
            visible += [alias] * (how not in ("LEFT SEMI", "LEFT ANTI"))
        filters += self.generator.sample(
            [f"{visible[-1]}.id IS NULL", f"{visible[0]}.id < 9"], choose([0, 0, 0, 1])
        )
        columns = ", ".join(f"{choose(visible)}.{name}" for name in ("id", "a", "b"))
        select_list = choose([columns, "*", f"{visible[-1]}.*"]) if has_star else columns
        return f"SELECT {select_list} FROM {from_clause}" + " WHERE " * bool(filters) + " AND ".join(filters)

    def generate_statement(self):
        query = self.generate_query(1, has_star=True)
        return "WITH " * bool(self.ctes) + ",\n".join(self.ctes) + "\n" + query


def force_random_profiles(client, monkeypatch, generator):
    """Makes each join use stored profiles whose hot keys are unrelated to its inputs."""
    request_advice = _frame_advice.request_advice
    table_names = (f"random_{generator.getrandbits(64)}" for _ in itertools.count())

    def request_with_random_profiles(connection, request, join, sides, timeout):
        for index, side in enumerate((request.left, request.right)):
            names = [pair[index] for pair in join.pairs]
            hot_keys = [[generator.choice([*KEY_VALUES, 99]) for _ in names] for _ in range(2)]
            counts = [generator.choice([2, 6_000]) for _ in hot_keys]
            rows = [key for key, count in zip(hot_keys, counts, strict=True) for _ in range(count)]
            rows += [[i] * len(names) for i in range(100, 2_000)]
            columns = {name: pa.array([row[i] for row in rows], pa.int64()) for i, name in enumerate(names)}
            side.table, side.prefer_stored = next(table_names), False
            client.profile(pa.table(columns), table=side.table, key=names)
        request.strategy = "salt"
        return request_advice(connection, request, join, sides, timeout)

    monkeypatch.setattr(_frame_advice, "request_advice", request_with_random_profiles)


@pytest.mark.parametrize("seed", range(SEED_COUNT))
@pytest.mark.parametrize("spark", ["classic"], indirect=True)
def test_rewrite_with_wrong_hot_keys_keeps_rows(client, spark, seed, monkeypatch, apply_settings):
    generator = random.Random(seed)
    for name in TABLES:
        rows = [f"({i}, {generator.choice(KEY_VALUES)}, {generator.choice(KEY_VALUES)})" for i in range(12)]
        values = ", ".join(rows + rows[:2]).replace("None", "NULL")
        query = f"SELECT bigint(col1) AS id, bigint(col2) AS a, bigint(col3) AS b FROM VALUES {values}"
        spark.sql(query).createOrReplaceTempView(name)
    text = StatementGenerator(generator).generate_statement()
    force_random_profiles(client, monkeypatch, generator)
    settings = {"spark.sql.adaptive.enabled": "false", "spark.sql.codegen.factoryMode": "NO_CODEGEN"}
    with apply_settings(settings | {"spark.sql.shuffle.partitions": "3"}), warnings.catch_warnings():
        warnings.simplefilter("ignore", unskew.JoinWarning)
        rewrite = client.rewrite(spark, text, fallback=False)
        print(rewrite)
        assert rewrite.changes
        assert not [note for note in rewrite.notes if "Spark reported" in note.message]
        assert_same_frame(spark.sql(rewrite.sql), spark.sql(text))
    for name in TABLES:
        spark.catalog.dropTempView(name)
