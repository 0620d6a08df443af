package join_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/unskew/unskew/internal/sqlgen"
	"github.com/unskew/unskew/join"
	duckdbjoin "github.com/unskew/unskew/join/duckdb"
	"github.com/unskew/unskew/join/jointest"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/rewrite"
	"github.com/unskew/unskew/sketch"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/resolve"
)

// openEngine returns a DuckDB engine for the tables at paths, and registers its Close method
// with t.Cleanup.
func openEngine(t *testing.T, paths [2]string, config duckdbjoin.Config) join.Engine {
	t.Helper()
	var tables [2]source.Table
	for side, path := range paths {
		table, err := resolve.Open(t.Context(), path, source.Options{})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { table.Close() })
		tables[side] = table
	}
	engine, err := duckdbjoin.NewEngine(t.Context(), tables, config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { engine.Close() })
	return engine
}

func newConfig(w *jointest.Writer, name string) duckdbjoin.Config {
	return duckdbjoin.Config{Out: duckdbjoin.OutputFile{Path: filepath.Join(w.Dir, name), Overwrite: true}}
}

// runAndVerifyPlan runs joinPlan on the tables of c, writes the file named out, and fails t
// unless its rows equal those of c.RunNestedLoopJoin.
func runAndVerifyPlan(t *testing.T, w *jointest.Writer, c *jointest.Case, joinPlan plan.Plan, out string) *join.Report {
	t.Helper()
	config := newConfig(w, out)
	engine := openEngine(t, c.Paths, config)
	defer engine.Close()
	report, err := join.RunPlan(t.Context(), engine, joinPlan, func(string) {})
	if err != nil {
		t.Fatalf("%v\n%+v\n%s", err, joinPlan, rewrite.GenerateSQL(sqlgen.DuckDB, joinPlan, engine.GetTables()))
	}
	right := "right_row"
	if joinPlan.Type.IsExistenceJoin() {
		right = "NULL"
	}
	file := sqlgen.DuckDB.QuoteString(config.Out.Path)
	if filepath.Ext(out) == ".csv" {
		file = "read_csv(" + file + `, header = true, delim = ',', quote = '"', escape = '"', all_varchar = true)`
	}
	rows, err := w.DB.Query(fmt.Sprintf("SELECT coalesce(left_row::INT, -1), coalesce(%s::INT, -1) FROM %s ORDER BY ALL", right, file))
	if err != nil {
		t.Fatal(err)
	}
	defer rows.Close()
	var actual [][2]int
	for rows.Next() {
		var pair [2]int
		if err := rows.Scan(&pair[0], &pair[1]); err != nil {
			t.Fatal(err)
		}
		actual = append(actual, pair)
	}
	if expected := c.RunNestedLoopJoin(joinPlan.Join); !slices.Equal(actual, expected) || report.Rows != int64(len(expected)) {
		t.Fatalf("reported %d rows\nactual   %v\nexpected %v\n%+v", report.Rows, actual, expected, joinPlan)
	}
	return report
}

func TestRandomPlansMatchNestedLoopJoin(t *testing.T) {
	for seed, name := range slices.Sorted(maps.Keys(jointest.Keys)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := jointest.NewWriter(t)
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			for i, joinType := range plan.JoinTypes {
				c := w.WriteRandomCase(random, jointest.Keys[name])
				for j, strategy := range []plan.Strategy{plan.Salt, plan.Strategies[(seed+i)%len(plan.Strategies)]} {
					joinPlan := c.NewRandomPlan(random, joinType, strategy)
					report := runAndVerifyPlan(t, w, c, joinPlan, []string{"out.parquet", "out.csv"}[(i+j)%2])
					assertSaltedRowCounts(t, c, joinPlan, report)
				}
			}
		})
	}
}

// assertSaltedRowCounts checks that, for each salted key of joinPlan, the row count in
// report.SaltDistributions equals the key's row count in c.Rows.
func assertSaltedRowCounts(t *testing.T, c *jointest.Case, joinPlan plan.Plan, report *join.Report) {
	t.Helper()
	for _, hot := range joinPlan.HotKeys {
		if len(hot.Salts) == 0 || hot.Key.HasNull() && !joinPlan.NullSafe || joinPlan.Type.IsExistenceJoin() && hot.Side == plan.Right {
			continue
		}
		var actual, expected int64
		for _, row := range c.Rows[hot.Side] {
			if slices.Equal(row.Key, hot.Key) {
				expected++
			}
		}
		if i := slices.IndexFunc(report.SaltDistributions, func(s join.SaltDistribution) bool { return slices.Equal(s.Key, hot.Key) }); i >= 0 {
			actual = report.SaltDistributions[i].Rows
		}
		if actual != expected {
			t.Errorf("%d rows of %v were salted, expected %d", actual, hot.Key, expected)
		}
	}
}

func makeKeys(texts ...string) []sketch.Key {
	keys := make([]sketch.Key, len(texts))
	for i, text := range texts {
		keys[i] = sketch.Key{{Text: text}}
		if text == "NULL" {
			keys[i] = sketch.Key{{Null: true}}
		}
	}
	return keys
}

func newSaltedPlan(c *jointest.Case, joinType plan.JoinType, side plan.Side, hot ...string) plan.Plan {
	joinPlan := plan.Plan{Join: plan.Join{Type: joinType, On: c.On}, Strategy: plan.Salt}
	if joinType.IsExistenceJoin() && side == plan.Right {
		joinPlan.DistinctRight = true
		return joinPlan
	}
	for _, key := range makeKeys(hot...) {
		joinPlan.HotKeys = append(joinPlan.HotKeys, plan.HotKey{Key: key, Side: side, Salts: []int32{1, 2, 3, 4, 5, 6, 7, 8}})
	}
	return joinPlan
}

func TestReplicatedRowsAreNotNullPadded(t *testing.T) {
	w := jointest.NewWriter(t)
	c := w.WriteCase(jointest.Keys["text"], [2][]sketch.Key{makeKeys("H"), makeKeys("H", "H")})
	mirrored := w.WriteCase(jointest.Keys["text"], [2][]sketch.Key{makeKeys("H", "H"), makeKeys("H")})
	for _, joinType := range plan.JoinTypes {
		runAndVerifyPlan(t, w, c, newSaltedPlan(c, joinType, plan.Right, "H"), "out.parquet")
		runAndVerifyPlan(t, w, mirrored, newSaltedPlan(c, joinType, plan.Left, "H"), "out.parquet")
	}
}

func TestStaleHotKeysPreserveNullSemantics(t *testing.T) {
	w := jointest.NewWriter(t)
	c := w.WriteCase(jointest.Keys["text"], [2][]sketch.Key{makeKeys("H", "NULL", "x"), makeKeys("H", "NULL", "y")})
	for _, hot := range [][]string{{"H"}, {"y"}, nil} {
		for joinType, expected := range map[plan.JoinType]int64{plan.Inner: 1, plan.LeftOuter: 3, plan.Full: 5, plan.Anti: 2} {
			if actual := runAndVerifyPlan(t, w, c, newSaltedPlan(c, joinType, plan.Left, hot...), "out.parquet").Rows; actual != expected {
				t.Errorf("%s join with hot keys %q: %d rows, expected %d", joinType, hot, actual, expected)
			}
		}
		joinPlan := newSaltedPlan(c, plan.Inner, plan.Left, hot...)
		joinPlan.NullSafe = true
		if runAndVerifyPlan(t, w, c, joinPlan, "out.parquet").Rows != 2 {
			t.Errorf("the null-safe join with hot keys %q does not have 2 rows", hot)
		}
	}
}

func TestSaltsDependOnlyOnRowContent(t *testing.T) {
	w := jointest.NewWriter(t)
	c := w.WriteCase(jointest.Keys["text"], [2][]sketch.Key{makeKeys("H"), makeKeys("H")})
	measureDistribution := func(query string) join.SaltDistribution {
		engine := openEngine(t, [2]string{w.WriteParquet(query), c.Paths[1]}, newConfig(w, "out.parquet"))
		report, err := join.RunPlan(t.Context(), engine, newSaltedPlan(c, plan.Inner, plan.Left, "H"), func(string) {})
		if err != nil || report.Rows != 1000 {
			t.Fatal(report, err)
		}
		return report.SaltDistributions[0]
	}
	ascending, descending := measureDistribution("SELECT 'H' AS k, range FROM range(1000)"), measureDistribution("SELECT 'H' AS k, range FROM range(999, -1, -1)")
	if ascending.LargestSaltRows != descending.LargestSaltRows || ascending.SaltsUsed != 8 || ascending.IsImbalanced() {
		t.Errorf("the same rows in two orders: %+v and %+v", ascending, descending)
	}
	if identical := measureDistribution("SELECT 'H' AS k, 1 AS n FROM range(1000)"); identical.SaltsUsed != 1 || !identical.IsImbalanced() {
		t.Errorf("identical rows: %+v", identical)
	}
}
