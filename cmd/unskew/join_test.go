package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/unskew/unskew/internal/testutil"
	pb "github.com/unskew/unskew/proto/unskew/v1"
)

func TestAdviceMatchesGoldenOutput(t *testing.T) {
	s := newOrdersSession(t)
	assertMatchesGoldenFile(t, "advise-salt.txt", s.mustRunCommand(splitArgs("advise orders.csv customers.csv --on customer --type left --scale 1e6 --then group-by "+
		"--unstable left --conf spark.sql.shuffle.partitions=40 --aqe-settings --skew-hint")...))
	assertMatchesGoldenFile(t, "advise-window.txt", s.mustRunCommand(splitArgs("advise orders.csv --window customer --agg row-number --order-by id --scale 1e6")...))

	sql := s.mustRunCommand("advise", "orders.csv", "./orders.csv", "--on", "id", "--code", "sql", "--left-relation", "{{ ref('orders') }}")
	if !strings.Contains(sql, "FROM {{ ref('orders') }} AS l") || !strings.Contains(sql, "JOIN `orders` AS r") {
		t.Errorf("a relation, and a self-join:\n%s", sql)
	}
	s.writeFile("archive/orders.csv", "id\n1\n")
	assertContainsText(t, s.mustRunCommand(splitArgs("advise orders.csv archive/orders.csv --on id --code sql")...), "JOIN `orders_right` AS r")
}

func TestAdviceReportsRevisionAndStaleness(t *testing.T) {
	s := newOrdersSession(t)
	s.mustRunCommand(splitArgs("profile orders.csv --key customer")...)
	s.mustRunCommand(splitArgs("profile customers.csv --key customer")...)
	advice := new(pb.Advice)
	args := splitArgs("advise orders customers --on customer --type left")
	s.mustRunJSONCommand(advice, args...)
	if in := advice.Inputs[1]; advice.Plan.Broadcast != "right" || len(advice.Plan.FallbackSteps) == 0 || in.Revision != 1 || in.Stale || in.Unique != "yes" {
		t.Errorf("fresh profiles: %v", advice)
	}

	s.writeFile("customers.csv", "customer,name\nC1,a\nC1,b\n")
	s.mustRunJSONCommand(advice, args...)
	if advice.Plan.Broadcast != "" || !advice.Inputs[1].Stale {
		t.Errorf("a changed source: %v", advice)
	}
	report := new(pb.JoinReport)
	s.mustRunJSONCommand(report, splitArgs("join orders customers --on customer --strategy salt --out out.csv")...)
	if report.Rows != 1200 || report.Advice.OutputRows.Max != 1200 {
		t.Errorf("a join by stale profiles: %v", report)
	}

	s.writeFile("orders/part.csv", "customer\nC1\n")
	s.assertCommandFails(2, "both a table in the registry and a file", args...)
}

func TestAdviseCountsMatchingRowsOfHotKeys(t *testing.T) {
	s := newSession(t)
	var dimension strings.Builder
	for i := range 300_000 {
		fmt.Fprintln(&dimension, i)
	}
	s.writeFile("facts.csv", "k\n"+strings.Repeat("thrice\nnever\n", 500))
	s.writeFile("dimension.csv", "k\n"+dimension.String()+"thrice\nthrice\nthrice\n")
	s.mustRunCommand(splitArgs("profile facts.csv --key k")...)
	s.mustRunCommand(splitArgs("profile dimension.csv --key k")...)
	for line, exact := range map[string]bool{"facts dimension": true, "facts.csv dimension.csv": true, "facts dimension --stored-only": false} {
		advice := new(pb.Advice)
		s.mustRunJSONCommand(advice, splitArgs("advise --on k "+line)...)
		if out := advice.OutputRows; out.Min > 1500 || out.Max < 1500 || (out.Min == out.Max) != exact {
			t.Errorf("%s: %v", line, out)
		}
	}
}

func TestCompositeKeyIgnoresSingleColumnSkew(t *testing.T) {
	s := newSession(t)
	rows := "country,user\n"
	for i := range 1000 {
		rows += fmt.Sprintf("%s,%d\n", []string{"US", "NO"}[i/900], i)
	}
	s.writeFile("users.csv", rows)
	advice := new(pb.Advice)
	s.mustRunJSONCommand(advice, splitArgs("advise users.csv users.csv --on country,user --scale 1e4")...)
	if advice.Verdict != pb.Verdict_VERDICT_NO_ACTION || len(advice.HotKeys) > 0 {
		t.Errorf("%v with hot keys %v", advice.Verdict, advice.HotKeys)
	}
}

func TestSavedPlanRunsOnChangedData(t *testing.T) {
	s := newOrdersSession(t)
	s.mustRunCommand(splitArgs("advise orders.csv customers.csv --on customer --type left --strategy salt --conf spark.sql.shuffle.partitions=8 --save-plan plan.json")...)
	assertMatchesGoldenFile(t, "plan.json", string(testutil.Must(os.ReadFile("plan.json"))))

	// Change the hot key from C1 to C7, and corrupt the SQL in plan.json. The join must still
	// succeed, because the server regenerates the SQL.
	s.writeFile("orders.csv", "id,customer\n1,C1\n"+strings.Repeat("2,C7\n", 50))
	s.writeFile("plan.json", strings.ReplaceAll(string(testutil.Must(os.ReadFile("plan.json"))), "SELECT", "NONSENSE"))
	report := new(pb.JoinReport)
	s.mustRunJSONCommand(report, splitArgs("join orders.csv customers.csv --plan plan.json --out out.parquet")...)
	if report.Rows != 51 || len(report.Spread) != 1 || report.Spread[0].Key[0] != "C1" {
		t.Errorf("unexpected output: %v", report)
	}
	s.assertCommandFails(2, "the plan is for a left join", splitArgs("advise orders.csv customers.csv --plan plan.json --type full")...)
	s.assertCommandFails(4, "replaces only a plan", splitArgs("advise orders.csv customers.csv --on customer --save-plan orders.csv")...)
}

func TestMismatchedKeyTypesRequireKeyTypeFlag(t *testing.T) {
	s := newSession(t)
	s.writeFile("texts.csv", "zip\n01001\n\"01001\"\n1001\n")
	s.writeFile("ints/zip=1001/part.csv", "town\nAgawam\n")
	s.assertCommandFails(4, "--key-type", splitArgs("join texts.csv ints --on zip --out out.csv")...)
	for keyType, expected := range map[string]int64{"int": 3, "string": 1} {
		report := new(pb.JoinReport)
		s.mustRunJSONCommand(report, splitArgs("join texts.csv ints --on zip --strategy salt --out out.csv --overwrite --key-type "+keyType)...)
		if report.Rows != expected || report.Advice.OutputRows.Estimate != expected {
			t.Errorf("as %s: %d rows, estimated as %v", keyType, report.Rows, report.Advice.OutputRows)
		}
	}
}

func TestJoinRejectsInvalidRequests(t *testing.T) {
	s := newOrdersSession(t)
	s.writeFile("same.csv", "k\n"+strings.Repeat("x\n", 4000))
	s.writeFile("days/1.csv", "customer\nx\n")
	const join = "join orders.csv customers.csv --on customer "
	for line, expected := range map[string]struct {
		code int
		text string
	}{
		join + "--out customers.csv":                                 {4, "--overwrite"},
		join + "--out customers.csv --overwrite":                     {2, "one of the inputs"},
		"join days customers.csv --on customer --out days/2.csv":     {2, "part of the input"},
		"join o*.csv customers.csv --on customer --out out.csv":      {2, "part of the input"},
		join + "--out out.txt":                                       {2, ".parquet or .csv"},
		join + "--out missing/out.csv":                               {3, "no such directory"},
		join + "--out out.csv --type cross":                          {2, "unknown join type"},
		join + "--out out.csv --left-salt-by nope":                   {2, `no column "nope"`},
		join + "--out out.csv --type full --strategy broadcast":      {2, "preserves both sides"},
		join + "--out out.csv --conf spark.sql.shuffle.partitions=0": {2, "spark.sql.shuffle.partitions"},
		"join orders.csv nothing --on customer --out out.csv":        {3, "neither a table"},
		"join orders.csv customers.csv --on id --out out.csv":        {2, `no column "id"`},
		"join same.csv same.csv --on k --out out.csv":                {4, "--allow-explosion"},
		"advise orders.csv customers.csv":                            {2, "--on"},
		"advise orders.csv --write-by customer --agg sum":            {2, "accepts no aggregate"},
		"advise orders.csv --group-by customer --agg lag":            {2, "unknown aggregate"},
	} {
		s.assertCommandFails(expected.code, expected.text, splitArgs(line)...)
	}
	if remaining := testutil.Must(filepath.Glob("*")); slices.ContainsFunc(remaining, func(name string) bool { return strings.Contains(name, "out") || strings.Contains(name, "unskew") }) {
		t.Errorf("files are left: %v", remaining)
	}
}

func TestJoinMatchesPublicDataRowCounts(t *testing.T) {
	flights, navaids := getPublicDataPath(t, "nycflights13/flights.parquet"), getPublicDataPath(t, "ourairports/navaids.csv")
	weather := getPublicDataPath(t, "nycflights13/weather.csv")
	s := newSession(t)
	for _, c := range []struct {
		left, right, on string
		rows            [6]int64
	}{
		{flights, "planes.csv", "tailnum", [6]int64{284_170, 336_776, 284_170, 336_776, 284_170, 52_606}},
		{flights, "airports.csv", "dest=faa", [6]int64{329_174, 336_776, 330_531, 338_133, 329_174, 7_602}},
		{flights, "weather.csv", "origin,year,month,day,hour", [6]int64{335_220, 336_776, 341_957, 343_513, 335_220, 1_556}},
		{navaids, "countries.csv", "iso_country=code", [6]int64{11_008, 11_008, 11_026, 11_026, 11_008, 0}},
	} {
		for i, joinType := range splitArgs("inner left right full semi anti") {
			report := new(pb.JoinReport)
			s.mustRunJSONCommand(report, "join", c.left, filepath.Join(filepath.Dir(c.left), c.right), "--on", c.on, "--type", joinType,
				"--strategy", "salt", "--out", "out.parquet", "--overwrite")
			expected, estimate := c.rows[i], report.Advice.OutputRows
			if written := s.querySQL("SELECT count(*) FROM '$/out.parquet'"); written != fmt.Sprint(expected) {
				t.Errorf("%s join with %s: the output has %s rows, expected %d", joinType, c.right, written, expected)
			}
			if report.Rows != expected || len(report.Spread) == 0 || report.Spread[0].SaltsUsed < 2 {
				t.Errorf("%s join with %s: %d rows, expected %d; spread %v", joinType, c.right, report.Rows, expected, report.Spread)
			}
			if 20*max(estimate.Estimate-expected, expected-estimate.Estimate) > expected || expected < estimate.Min || expected > estimate.Max {
				t.Errorf("%s join with %s: estimated %v, actual %d", joinType, c.right, estimate, expected)
			}
		}
	}
	s.assertCommandFails(4, "2,931,609,351 rows", "join", flights, weather, "--on", "origin", "--out", "exploded.parquet")

	for name, c := range map[string]struct {
		key  string
		rows int64
	}{
		"simple_table": {"id", 3}, "delta-0.8-empty": {"column", 0}, "delta-0.8.0-null-partition": {"k", 2}, "delta-0.8.0-special-partition": {"x", 2},
		"table-with-dv-small": {"value", 8}, "table_with_column_mapping": {"Company Very Short", 5}, "checkpoint-v2-table": {"name", 44},
	} {
		report := new(pb.JoinReport)
		table := getPublicDataPath(t, "delta/"+name)
		s.mustRunJSONCommand(report, "join", table, table, "--on", c.key, "--type", "semi", "--null-safe", "--strategy", "salt", "--out", "out.parquet", "--overwrite")
		if report.Rows != c.rows {
			t.Errorf("%s: %d rows, expected %d", name, report.Rows, c.rows)
		}
	}
}
