# The oldest supported Python and Spark, for a second run of the Python client's tests.
channels: [conda-forge]
dependencies:
  - python=3.10
  - pyspark=3.5.5
  - openjdk=17
  - pyarrow
  - grpcio
  - googleapis-common-protos
  - pytest
  - sqlglot
