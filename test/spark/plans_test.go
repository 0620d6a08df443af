//go:build integration

package spark_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/unskew/unskew/internal/sqlgen"
	"github.com/unskew/unskew/internal/testutil"
	"github.com/unskew/unskew/join/jointest"
	"github.com/unskew/unskew/plan"
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/rewrite"
	"github.com/unskew/unskew/sketch"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/resolve"
)

// createCaseViews registers the Parquet files c.Paths as the Spark temporary views orders
// and customers, and returns a rewrite.Table for each.
func createCaseViews(t *testing.T, c *jointest.Case) (tables [2]rewrite.Table) {
	for side, name := range []string{"orders", "customers"} {
		table, err := resolve.Open(t.Context(), c.Paths[side], source.Options{})
		if err != nil {
			t.Fatal(err)
		}
		tables[side] = rewrite.Table{Relation: name, Columns: table.Info().Columns}
		table.Close()
		createView(t, name, c.Paths[side])
	}
	return tables
}

// formatDataFrameJoin returns a PySpark script that runs join on the views orders and
// customers with DataFrame.join, and assigns the result to the variable joined.
func formatDataFrameJoin(join plan.Join) string {
	var names, conditions []string
	for _, pair := range join.On {
		var sides [2]string
		for side, c := range pair.Columns {
			sides[side] = fmt.Sprintf("%s[%q]", plan.Side(side), "`"+c.Name+"`")
			if c.Path != nil {
				sides[side] = fmt.Sprintf("%s[%q][%q]", plan.Side(side), c.Path[0], c.Path[1])
			}
		}
		if strings.EqualFold(pair.Columns[0].Name, pair.Columns[1].Name) && !join.NullSafe {
			names = append(names, strconv.Quote(pair.Columns[0].Name))
		}
		conditions = append(conditions, sides[0]+map[bool]string{false: ".__eq__(", true: ".eqNullSafe("}[join.NullSafe]+sides[1]+")")
	}
	if len(names) < len(conditions) {
		names = conditions
	}
	return fmt.Sprintf("left, right = spark.table('orders'), spark.table('customers')\njoined = left.join(right, [%s], %q)", strings.Join(names, ", "), join.Type)
}

// extractRowNumbers returns the left and right row numbers of each row of r, in the format
// of Case.RunNestedLoopJoin.
func extractRowNumbers(r reply) [][2]int {
	pairs := [][2]int{}
	for _, row := range r.Rows {
		pair := [2]int{-1, -1}
		for side, name := range []string{"left_row", "right_row"} {
			if index := slices.Index(r.Columns, name); index >= 0 && row[index] != "None" {
				pair[side], _ = strconv.Atoi(row[index])
			}
		}
		pairs = append(pairs, pair)
	}
	slices.SortFunc(pairs, func(a, b [2]int) int { return slices.Compare(a[:], b[:]) })
	return pairs
}

// assertPlanMatchesPlainJoin runs the generated SQL and PySpark of joinPlan on tables. It
// compares each result with the plain join, value by value, and with c.RunNestedLoopJoin.
func assertPlanMatchesPlainJoin(t *testing.T, c *jointest.Case, tables [2]rewrite.Table, joinPlan plan.Plan) {
	t.Helper()
	if err := joinPlan.Validate(); err != nil {
		t.Fatal(err)
	}
	script := rewrite.GeneratePySpark(rewrite.GenerateFrameSteps(joinPlan, tables, rewrite.FrameOptions{}), [2]rewrite.ScriptInput{{Relation: "orders"}, {Relation: "customers"}})
	for planned, plain := range map[string]string{
		makeQueryScript(rewrite.GenerateSQL(sqlgen.Spark, joinPlan, tables)): makeQueryScript(rewrite.GeneratePlainSQL(sqlgen.Spark, joinPlan.Join, tables)),
		script: formatDataFrameJoin(joinPlan.Join),
	} {
		actual, expected := collectRows(t, planned), collectRows(t, plain)
		if !reflect.DeepEqual(actual, expected) || !slices.Equal(extractRowNumbers(actual), c.RunNestedLoopJoin(joinPlan.Join)) {
			t.Errorf("actual   %v\nexpected %v\nnested-loop join: %v\n%s", actual, expected, c.RunNestedLoopJoin(joinPlan.Join), planned)
		}
	}
}

func TestRandomPlansMatchPlainJoin(t *testing.T) {
	w := jointest.NewWriter(t)
	names := slices.Sorted(maps.Keys(jointest.Keys))
	n := 0
	for _, strategy := range plan.Strategies[1:] { // skip Strategies[0], the plain join, which is the baseline
		for _, joinType := range plan.JoinTypes {
			name := names[n%len(names)]
			random := rand.New(rand.NewPCG(uint64(n), 2))
			n++
			t.Run(fmt.Sprint(strategy, "/", joinType, "/", name), func(t *testing.T) {
				c := w.WriteRandomCase(random, jointest.Keys[name])
				joinPlan := c.NewRandomPlan(random, joinType, strategy)
				for len(joinPlan.HotKeys) == 0 && (strategy == plan.Salt || strategy == plan.SplitHotKeys) {
					joinPlan = c.NewRandomPlan(random, joinType, strategy)
				}
				tables := createCaseViews(t, c)
				tables[0].Partial = n%5 == 0
				assertPlanMatchesPlainJoin(t, c, tables, joinPlan)
			})
		}
	}
}

// Every key value is a hot key of the plan, and occurs once in the left table and twice in the
// right, so each generated literal must match exactly two right rows.
func TestKeyLiteralsMatchOnlyEqualRows(t *testing.T) {
	w := jointest.NewWriter(t)
	for _, name := range []string{"text", "integer", "date", "decimal", "timestamp", "local", "binary"} {
		column := jointest.Keys[name][0]
		var keys []sketch.Key
		joinPlan := plan.Plan{Strategy: plan.Salt}
		for _, text := range column.Values {
			keys = append(keys, sketch.Key{{Text: text}})
			joinPlan.HotKeys = append(joinPlan.HotKeys, plan.HotKey{Key: keys[len(keys)-1], Side: plan.Right, Salts: []int32{1, 2, 3}})
		}
		c := w.WriteCase([]jointest.Column{column}, [2][]sketch.Key{keys, slices.Concat(keys, keys)})
		joinPlan.Join = plan.Join{Type: plan.LeftOuter, On: c.On}
		tables := createCaseViews(t, c)
		distribution := collectRows(t, makeQueryScript(rewrite.GenerateSaltDistributionSQL(sqlgen.Spark, joinPlan, tables, plan.Right))).Rows
		if len(distribution) != len(keys) || slices.ContainsFunc(distribution, func(row []string) bool { return row[1] != "2" }) {
			t.Errorf("%s: expected %d keys of 2 rows each, but the salt distribution is %v", name, len(keys), distribution)
		}
		if name == "text" {
			assertPlanMatchesPlainJoin(t, c, tables, joinPlan)
			hinted := collectRows(t, makeQueryScript(rewrite.GenerateSkewHintSQL(joinPlan.Join, tables, plan.Right, keys)))
			if !slices.Equal(extractRowNumbers(hinted), c.RunNestedLoopJoin(joinPlan.Join)) {
				t.Errorf("with the SKEW hint: %v", extractRowNumbers(hinted))
			}
		}
	}
}

func TestChecksumDetectsCorruption(t *testing.T) {
	w := jointest.NewWriter(t)
	tables := createCaseViews(t, w.WriteCase(jointest.Keys["integer"], [2][]sketch.Key{slices.Repeat([]sketch.Key{{{Text: "1"}}}, 3), {{{Text: "1"}}}}))
	const selectListFormat = "left_row, `select`, %s AS salt, unskew_salt, %s AS `a``b`, IDENTIFIER('`$\\u007Bx}`'), %s AS list, %s AS `map`, l"
	var columns []rewrite.OutputColumn
	for _, column := range tables[0].Columns {
		columns = append(columns, rewrite.OutputColumn{Column: column})
	}
	seen := map[string]string{}
	for name, rows := range map[string]string{
		"unmodified":          "SELECT " + fmt.Sprintf(selectListFormat, "salt", "`a``b`", "list", "`map`") + " FROM orders",
		"dropped and doubled": "SELECT * FROM orders WHERE left_row <> 1 UNION ALL SELECT * FROM orders WHERE left_row = 2",
		"a NULL swapped":      "SELECT " + fmt.Sprintf(selectListFormat, "if(left_row = 1, NULL, salt)", "if(left_row = 1, salt, `a``b`)", "list", "`map`") + " FROM orders",
		"a NULL moved":        "SELECT " + fmt.Sprintf(selectListFormat, "salt", "`a``b`", "reverse(list)", "`map`") + " FROM orders",
		"a map changed":       "SELECT " + fmt.Sprintf(selectListFormat, "salt", "`a``b`", "list", "map('n', 1)") + " FROM orders",
	} {
		sum := fmt.Sprint(collectRows(t, makeQueryScript(rewrite.GenerateChecksumSQL(sqlgen.Spark, "("+rows+")", columns, false))).Rows)
		if other, isDuplicate := seen[sum]; isDuplicate {
			t.Errorf("%q and %q have the same checksum", name, other)
		}
		seen[sum] = name
	}
	if sum := fmt.Sprint(collectRows(t, makeQueryScript(rewrite.GenerateChecksumSQL(sqlgen.Spark, "(FROM orders ORDER BY left_row DESC)", columns, false))).Rows); seen[sum] != "unmodified" {
		t.Errorf("the same rows in another order have checksum %s, not one of %v", sum, seen)
	}
}

// The left input's key column is nondeterministic, so a plan that read that input twice would
// drop or duplicate rows.
func TestNondeterministicInputIsReadOnce(t *testing.T) {
	w := jointest.NewWriter(t)
	service := startJoinService(t)
	left := w.WriteParquet("SELECT range AS left_row, CASE range % 3 WHEN 0 THEN 1 WHEN 1 THEN 2 END::BIGINT AS k FROM range(4000)")
	right := w.WriteParquet("SELECT range AS k, range AS right_row FROM range(5)")
	createView(t, "customers", right)
	const unstable = "(SELECT id AS left_row, nullif(CAST(CAST(java_method('java.lang.Math', 'random') AS DOUBLE) * 3 AS BIGINT), 0) AS k FROM range(4000))"
	for _, strategy := range []string{"split-nulls", "split-hot-keys", "salt"} {
		advice, err := service.AdviseJoin(t.Context(), &pb.AdviseJoinRequest{
			Left: &pb.Input{Table: left, Relation: unstable}, Right: &pb.Input{Table: right, Name: "customers"},
			On: []string{"k"}, Type: "left", Strategy: strategy,
		})
		if err != nil {
			t.Fatal(err)
		}
		// The PySpark code generated for the table name "orders" must also be correct if that name
		// refers to a nondeterministic view.
		named, err := service.AdviseJoin(t.Context(), &pb.AdviseJoinRequest{
			Left: &pb.Input{Table: left, Name: "orders"}, Right: &pb.Input{Table: right, Name: "customers"},
			On: []string{"k"}, Type: "left", Strategy: strategy,
		})
		if err != nil {
			t.Fatal(err)
		}
		runSpark(t, request{Script: makeQueryScript("CREATE OR REPLACE TEMPORARY VIEW orders AS " + unstable)})
		for _, script := range []string{makeQueryScript(advice.SparkSql), advice.Pyspark, named.Pyspark} {
			actual := extractRowNumbers(collectRows(t, script))
			if len(actual) != 4000 || len(slices.CompactFunc(actual, func(a, b [2]int) bool { return a[0] == b[0] })) != 4000 {
				t.Errorf("%s: not every row appears exactly once\n%s", strategy, script)
			}
		}
	}
}

func TestJinjaSyntaxInNamesIsEscaped(t *testing.T) {
	w := jointest.NewWriter(t)
	service := startJoinService(t)
	left := w.WriteParquet(`SELECT range AS left_row, '{{ hot }}' AS "{{ k }}", 1 AS "{% x %}" FROM range(50)`)
	right := w.WriteParquet(`SELECT 0 AS right_row, '{{ hot }}' AS "{{ k }}", 2 AS "{% x %}"`)
	createView(t, "orders", left)
	createView(t, "customers", right)
	for _, strategy := range []string{"split-hot-keys", "salt"} {
		advice := testutil.Must(service.AdviseJoin(t.Context(), &pb.AdviseJoinRequest{
			Left: &pb.Input{Table: left, Name: "orders"}, Right: &pb.Input{Table: right, Name: "customers"},
			On: []string{"{{ k }}"}, Type: "left", Strategy: strategy,
		}))
		result := collectRows(t, makeQueryScript(advice.SparkSql))
		expected := []string{"left_row", "{{ k }}", "{% x %}", "right_row", "{% x %}_right"}
		if !slices.Equal(result.Columns, expected) || len(result.Rows) != 50 || result.Rows[0][4] != "2" {
			t.Errorf("%s: unexpected result with the columns %q and %d rows", strategy, result.Columns, len(result.Rows))
		}
	}
}
