#!/usr/bin/env bash
# Sends weighted rows of the table payments to the gRPC server at $1 with StreamRows, then calls
# GetHotKeys for the key merchant.
#
#   unskew serve &
#   examples/grpcurl.sh 127.0.0.1:7070
set -euo pipefail
address=${1:-127.0.0.1:7070}
call_api() { grpcurl -plaintext -H "authorization: Bearer ${UNSKEW_TOKEN:-}" -d @ "$address" "unskew.v1.$1"; }

call_api ProfileService/StreamRows >/dev/null <<'JSON'
{"header": {"table": "payments", "keys": [{"columns": ["merchant"]}], "columns": [{"name": "merchant"}]}}
{"rows": [{"values": ["m-17"], "weight": 9000}, {"values": ["m-42"]}, {"values": [null], "weight": 200}]}
JSON

call_api ProfileService/GetHotKeys <<'JSON'
{"table": "payments", "key": ["merchant"]}
JSON
