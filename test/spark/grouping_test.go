//go:build integration

package spark_test

import (
	"reflect"
	"testing"

	"github.com/unskew/unskew/join/jointest"
	pb "github.com/unskew/unskew/proto/unskew/v1"
)

func TestGroupingRewritesMatchPlainQueries(t *testing.T) {
	// The key k is NULL in some rows. x is always NULL for k = 'a', and at is NULL for k =
	// 'alone'. The column at is unique within a key, and the column tied has duplicates.
	path := jointest.NewWriter(t).WriteParquet(`
		SELECT k, CASE WHEN k = 'a' OR n % 7 = 0 THEN NULL ELSE n % 11 END AS x,
			CASE WHEN n > 1 THEN TIMESTAMPTZ '1969-12-31 20:00:00+00' + INTERVAL (n * 7) MINUTE END AS at,
			CASE WHEN n % 50 > 0 THEN (n // 5 - 30) * 3000 END AS tied
		FROM (SELECT range AS n, CASE WHEN n = 0 THEN 'alone' WHEN n % 10 < 6 THEN 'O''Hare' WHEN n % 10 < 8 THEN NULL
			WHEN n % 10 = 8 THEN 'a' ELSE 'k' || n % 70 END AS k FROM range(400))`)
	createView(t, "events", path)
	service := startJoinService(t)
	const latest = "SELECT k, x, at, tied FROM (SELECT *, row_number() OVER (PARTITION BY k ORDER BY at DESC) AS n FROM events) WHERE n = 1"
	for _, c := range []struct {
		window            bool
		agg, order, plain string
	}{
		{false, "avg", "", "SELECT k, avg(x) AS result FROM events GROUP BY k"},
		{false, "count-distinct", "", "SELECT k, count(DISTINCT x) AS result FROM events GROUP BY k"},
		{false, "collect-list", "", "SELECT k, collect_list(x) AS result FROM events GROUP BY k"},
		{false, "collect-set", "", "SELECT k, collect_set(x) AS result FROM events GROUP BY k"},
		{true, "latest", "at", latest},
		{true, "sum", "", "SELECT *, sum(x) OVER (PARTITION BY k) AS result FROM events"},
		{true, "count", "", "SELECT *, count(x) OVER (PARTITION BY k) AS result FROM events"},
		{true, "running-sum", "at", "SELECT *, sum(x) OVER (PARTITION BY k ORDER BY at) AS result FROM events"},
		{true, "running-sum", "tied", "SELECT *, sum(x) OVER (PARTITION BY k ORDER BY tied) AS result FROM events"},
		{true, "rank", "tied DESC NULLS FIRST, k", "SELECT *, rank() OVER (PARTITION BY k ORDER BY tied DESC NULLS FIRST, k) AS result FROM events"},
		{true, "lag", "at", "SELECT *, lag(x) OVER (PARTITION BY k ORDER BY at) AS result FROM events"},
	} {
		req := &pb.AdviseGroupingRequest{Input: &pb.Input{Table: path, Name: "events"}, GroupBy: []string{"k"}, Agg: c.agg, Value: "x", OrderBy: c.order}
		if c.window {
			req.GroupBy, req.Window = nil, req.GroupBy
		}
		advice, err := service.AdviseGrouping(t.Context(), req)
		if err != nil {
			t.Fatal(err)
		}
		var normalizeScript string
		if c.agg == "collect-list" || c.agg == "collect-set" { // Spark does not specify the element order of the result array
			normalizeScript = "joined = joined.selectExpr('k', 'sort_array(result)')"
		}
		actual, expected := collectRows(t, advice.Pyspark+"joined = result\n"+normalizeScript), collectRows(t, makeQueryScript(c.plain)+normalizeScript)
		if !reflect.DeepEqual(actual, expected) {
			t.Errorf("%+v\nactual   %.900v\nexpected %.900v\n%s", c, actual, expected, advice.SparkSql)
		}
	}
}
