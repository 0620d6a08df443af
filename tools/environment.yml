# The conda packages that the integration tests, linters, code generators and benchmarks require
# in addition to the Go toolchain.
channels: [conda-forge]
dependencies:
  - python=3.12
  - pyspark=4.1.2
  - openjdk=17
  - pyarrow
  - polars
  - pandas
  - python-duckdb
  - duckdb-cli
  - deltalake
  - grpcio
  - grpcio-status
  - grpcio-tools=1.78 # generates the committed Python gRPC stubs
  - googleapis-common-protos
  - zstandard
  - sqlglot
  - ruff=0.16
  - mypy=1.20
  - types-protobuf
  - pytest
  - pip
  - python-build
  - hatchling
  - buf=1.66
  - grpcurl
  - seaweedfs
  - time
