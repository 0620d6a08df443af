#!/usr/bin/env bash
# Uploads the CSV tables orders and customers to the REST API at $1, then requests the hot keys of
# orders.customer_id and advice for a left join on customer_id.
#
#   unskew serve &
#   examples/curl.sh http://127.0.0.1:7080
set -euo pipefail
url=${1:-http://127.0.0.1:7080}
call_api() { curl --silent --show-error --fail-with-body -H "Authorization: Bearer ${UNSKEW_TOKEN:-}" "$@"; echo; }

{ echo order_id,customer_id; seq 1000 | awk '{ print $1 "," ($1 % 10 ? "C1" : "C" $1) }'; } |
  call_api "$url/v1/tables/orders:upload?key=customer_id" -H 'Content-Type: text/csv' --data-binary @- >/dev/null

{ echo customer_id,name; seq 1000 | awk '{ print "C" $1 ",Customer " $1 }'; } |
  call_api "$url/v1/tables/customers:upload?key=customer_id" -H 'Content-Type: text/csv' --data-binary @- >/dev/null

call_api "$url/v1/tables/orders/hot-keys?key=customer_id"

call_api "$url/v1/joins:advise" -H 'Content-Type: application/json' \
  -d '{"left": {"table": "orders"}, "right": {"table": "customers"}, "on": ["customer_id"], "type": "left"}'
