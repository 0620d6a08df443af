"""Writes the tables that the statements in statements.sql read."""

import random

import pyarrow as pa
import pyarrow.parquet as pq

ORDER_COUNT = 16_000
DIMENSION_SIZE = 4_000
HOT_CUSTOMER = 42
HOT_SKU = "it's {hot} `sku`"


def generate_tables():
    """Returns the columns of each table, by table name.

    In orders, customer_id is 60% HOT_CUSTOMER, sku is 60% HOT_SKU, and promo_id and email are 60% NULL.
    store_id and day_id are uniform. Half of the stores have no manager_id.
    """
    generator = random.Random(16)
    ids = range(DIMENSION_SIZE)

    def draw_keys(hot_value, share, convert=int):
        return [
            hot_value if generator.random() < share else convert(generator.randrange(DIMENSION_SIZE + 200))
            for _ in range(ORDER_COUNT)
        ]

    def name_rows(prefix):
        return [f"{prefix} {generator.getrandbits(40):x}" for _ in ids]

    return {
        "orders": {
            "order_id": range(ORDER_COUNT),
            "customer_id": draw_keys(HOT_CUSTOMER, 0.6),
            "promo_id": draw_keys(None, 0.6),
            "sku": draw_keys(HOT_SKU, 0.6, "sku-{}".format),
            "email": draw_keys(None, 0.6, " User{}@Example.com".format),
            "store_id": draw_keys(0, 0),
            "day_id": draw_keys(0, 0),
            "amount": [generator.randrange(100_000) for _ in range(ORDER_COUNT)],
            "status": [generator.choice(["paid", "paid", "paid", "open"]) for _ in range(ORDER_COUNT)],
        },
        "customers": {
            "customer_id": ids,
            "name": name_rows("customer"),
            "address": [f"user{i}@example.com" for i in ids],
            "segment": [i % 5 for i in ids],
            "region_id": [i * 7 % DIMENSION_SIZE for i in ids],
        },
        "products": {"sku": [HOT_SKU, *(f"sku-{i}" for i in ids[1:])], "title": name_rows("product")},
        "promos": {"promo_id": ids, "name": name_rows("promo")},
        "stores": {
            "store_id": ids,
            "city": name_rows("city"),
            "manager_id": [i if i % 2 else None for i in ids],
        },
        "days": {"day_id": ids, "label": name_rows("day"), "year": [2020 + i % 4 for i in ids]},
        "regions": {"id": ids, "region": name_rows("region")},
    }


def write_tables(directory):
    """Writes each table to `directory` as NAME.parquet, and returns the paths by table name."""
    paths = {}
    for name, columns in generate_tables().items():
        paths[name] = str(directory / f"{name}.parquet")
        pq.write_table(pa.table({column: list(values) for column, values in columns.items()}), paths[name])
    return paths
