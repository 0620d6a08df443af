"""Diagnoses and salts a PySpark join that is skewed on customer_id.

unskew.Client starts its own local server process. To run the example:

python examples/pyspark_job.py
"""

from pyspark.sql import SparkSession

import unskew

spark = SparkSession.builder.appName("orders").getOrCreate()

# customer_id is 1 in 90% of the orders, and NULL in 2%.
orders = spark.sql("""
    SELECT id AS order_id, id % 500 AS amount,
           CASE WHEN id % 100 < 90 THEN 1 WHEN id % 100 < 98 THEN id % 9973 END AS customer_id
    FROM range(500000)""")
customers = spark.sql("SELECT id AS customer_id, concat('region ', id % 4) AS region FROM range(10000)")

client = unskew.Client()

# advise prints the cause of the skew, and standalone PySpark code that mitigates it.
client.advise(orders, customers, on="customer_id", how="left")

# This call replaces orders.join(customers, "customer_id", "left"). strategy="salt" forces
# salting, which the advisor would not select for tables this small.
joined = client.join(orders, customers, on="customer_id", how="left", strategy="salt", verify=True)
print(f"{joined.count():,} rows, verified against the plain join")
