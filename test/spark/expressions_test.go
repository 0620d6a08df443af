//go:build integration

package spark_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/unskew/unskew/internal/expr"
	"github.com/unskew/unskew/internal/testutil"
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/resolve"
)

// expressions covers every supported function, operator and cast.
var expressions = []string{
	"lower(s)", "upper(s)", "trim(s)", "ltrim(s)", "rtrim(s)", "LCASE( TRIM(t) )", "lower(i)",
	"substring(s, 2)", "substr(s, small, 3)", "substring(s, -3, small)", "substring(s, 0, 2)",
	"concat(s, '-', t)", "concat(s, ', ', i, d, day, flag)", "concat(s, '\\u00e9\\t\\'')", "concat_ws('|', s, t, i)", "concat_ws(s, t, t)",
	"coalesce(s, t, 'none')", "coalesce(i, big, 0)", "coalesce(d, i)", "nvl(f, 1.5)", "coalesce(day, DATE '2020-02-29')",
	"nullif(s, '')", "nullif(trim(s), t)", "nullif(i, 0)", "if(flag, s, t)", "if(i > 0, i, NULL)",
	"cast(i as bigint)", "cast(big as string)", "cast(d as string)", "cast(d as int)", "cast(d as double)", "cast(d as decimal(12,1))",
	"cast(i as double)", "cast(big as float)", "cast(flag as string)", "cast(day as string)", "cast(ts as string)", "cast(day as timestamp)",
	"try_cast(big as int)", "try_cast(i as tinyint)", "try_cast(f as int)", "try_cast(f as decimal(8,2))", "try_cast(big as decimal(10,0))", "cast(f as float)",
	"try_cast(number as int)", "try_cast(number as bigint)", "try_cast(number as double)", "try_cast(number as decimal(6,2))", "try_cast(number as boolean)",
	"try_cast(moment as date)", "try_cast(moment as timestamp)", "try_cast(moment as timestamp_ntz)", "to_date(ts)", "cast(ts as timestamp_ntz)", "to_date(cast(day as string))",
	"s = t", "s != 'a'", "s < t", "s <=> t", "i >= big", "i <> 3", "d > 1.5", "d <= i", "d = 0", "f > 0", "f = f", "f < d", "flag = true",
	"day >= '2026-03-29'", "ts < '2026-03-29 03:00:00'", "ts >= day", "cast(i as string) = 3", "i BETWEEN -2 AND 2", "small NOT BETWEEN 0 AND 2",
	"s IN ('a', 'ß', '')", "i IN (1, 2, NULL)", "i NOT IN (1, 2L)", "small IN (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11)", "s IS NULL", "point.x IS NOT NULL",
	"flag AND i > 0", "flag OR s = t", "NOT flag", "NOT (flag AND i > 0) OR s IS NULL AND small = 1", "upper(point.label)",
}

// generateValueRows returns JSON Lines of seeded random values, a tenth of which are NULL.
func generateValueRows(rowCount int) string {
	random := rand.New(rand.NewPCG(15, 4))
	pickText := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	generateText := func() (text string) {
		for range random.IntN(5) {
			text += pickText("a", "B", "z", " ", " ", "\t", "ß", "İ", "ı", "Σ", "ς", "É", "ǅ", "ﬁ", "ŉ", "東", "😀", "\u00a0", ",", "'")
		}
		return text
	}
	var lines strings.Builder
	for id := range rowCount {
		row := map[string]any{
			"s": generateText(), "t": generateText(), "i": random.IntN(600) - 300>>random.IntN(8), "small": random.IntN(12) - 5,
			"big": random.Int64() >> random.IntN(64) * int64(1-2*random.IntN(2)), "flag": random.IntN(2) == 0,
			"d":   json.Number(fmt.Sprintf("%.2f", random.NormFloat64()*float64(int(1)<<random.IntN(12)))),
			"f":   []any{random.NormFloat64() * 100, random.NormFloat64() * 1e12, "NaN", "Infinity", 0.125, 0}[random.IntN(6)],
			"day": fmt.Sprintf("2026-%s-%d", pickText("03", "10"), 24+random.IntN(7)),
			"ts":  fmt.Sprintf("2026-%s-%dT%02d:30:00.%03dZ", pickText("03", "10"), 24+random.IntN(7), random.IntN(24), random.IntN(2)*random.IntN(1000)),
			"number": pickText("", " ", "\t", "+", "-") + pickText("0", "7", "007", "12.505", ".5", "5.", "1e3", "1d", "2147483648", "9999.995", "NaN", "inf", "t", "No", "1_0", "x") +
				pickText("", "", " ", "\n"),
			"moment": pickText("", " ") + pickText("2026", "2026-3", "2026-03-29", "2026-10-25", "2026-2-30", "2024-02-29", "26-01-01", "2026-13-01", "2026/01/01") +
				pickText("", "", " ", " 02:30:00", "T2:30", " 02", " 23:59:59.1234567", " 12:00:00Z", "T12:00:00+05:30", " 24:00:00", " x"),
			"point": map[string]any{"x": id, "label": generateText()},
		}
		for _, name := range slices.Sorted(maps.Keys(row)) {
			if random.IntN(10) == 0 {
				delete(row, name)
			}
		}
		fmt.Fprintf(&lines, "%s\n", testutil.Must(json.Marshal(row)))
	}
	return lines.String()
}

// assertValuesMatchSpark evaluates node on each row of table, and compares the result with the column
// expectedName, which Spark computed.
func assertValuesMatchSpark(t *testing.T, table source.Table, node *expr.Node, expectedName string) {
	t.Helper()
	compiler := table.Info().NewCompiler()
	program, err := compiler.Compile(node)
	if err != nil {
		t.Errorf("%s: %v", node, err)
		return
	}
	expectedIndex := compiler.AddInput(testutil.Must(table.Info().FindKey([]string{expectedName}))[0])
	if expected := compiler.Inputs[expectedIndex].Type; program.Type != expected {
		t.Errorf("%s has the type %s, expected %s", node, program.Type, expected)
	}
	formatValue := func(vector *schema.Vector, row int) string {
		if vector.IsNull(row) {
			return "NULL"
		}
		return fmt.Sprintf("%q", vector.AppendText(nil, row))
	}
	var actual schema.Vector
	var rowCount, differenceCount int
	_, err = table.Scan(t.Context(), source.Scan{Keys: [][]schema.Column{compiler.Inputs}, Sinks: []source.Sink{func(_ int, batch *schema.Batch) error {
		if err := program.EvaluateBatch(batch, &actual); err != nil {
			return err
		}
		for row := range batch.RowCount {
			rowCount++
			if expected := formatValue(&batch.Columns[expectedIndex], row); formatValue(&actual, row) != expected {
				if differenceCount++; differenceCount <= 3 {
					t.Errorf("%s with %s = %s is %s, expected %s", node, compiler.Inputs[0].Name, formatValue(&batch.Columns[0], row), formatValue(&actual, row), expected)
				}
			}
		}
		return nil
	}}})
	if err != nil || rowCount != valueRowCount {
		t.Errorf("%s: compared %d rows: %v", node, rowCount, err)
	}
}

const valueRowCount = 3000

func TestExpressionsMatchSpark(t *testing.T) {
	directory := t.TempDir()
	testutil.RequireNoError(t, os.WriteFile(filepath.Join(directory, "values.json"), []byte(generateValueRows(valueRowCount)), 0o600))
	// Spark evaluates each expression as it is written above, and as unskew prints it.
	var selectList []string
	for i, text := range expressions {
		selectList = append(selectList, fmt.Sprintf("%s AS written%d", text, i), fmt.Sprintf("%s AS printed%d", testutil.Must(expr.Parse(text)).FormatSQL(expr.QuoteColumn), i))
	}
	runSpark(t, request{Conf: interpretedModeConf, Script: fmt.Sprintf(`
import json
directory, select_list = %q, json.loads(%q)
rows = spark.read.json(directory + "/values.json", """s string, t string, i int, small int, big long, flag boolean, d decimal(10,2),
  f double, day date, ts timestamp, number string, moment string, point struct<x: int, label: string>""")
rows.selectExpr("*", *select_list).coalesce(1).write.parquet(directory + "/results")
plans = [rows.selectExpr(item)._jdf.queryExecution().executedPlan().simpleString(100) for item in select_list[::2]]
open(directory + "/plans.json", "w").write(json.dumps(plans))
`, directory, testutil.Must(json.Marshal(selectList)))})
	table := testutil.Must(resolve.Open(t.Context(), filepath.Join(directory, "results"), source.Options{TimeZone: "Europe/Oslo"}))
	defer table.Close()
	var plans []string
	testutil.RequireNoError(t, json.Unmarshal(testutil.Must(os.ReadFile(filepath.Join(directory, "plans.json"))), &plans))
	getColumnType := func(column *expr.Node) string {
		if columns, err := table.Info().FindKey([]string{strings.Join(column.Path, ".")}); err == nil {
			return columns[0].Type.String()
		}
		return ""
	}

	var unreadable []string
	for i, text := range expressions {
		node := testutil.Must(expr.Parse(text))
		assertValuesMatchSpark(t, table, node, fmt.Sprint("written", i))
		assertValuesMatchSpark(t, table, testutil.Must(expr.Parse(node.String())), fmt.Sprint("printed", i))

		item, _ := expr.CutEnclosed(plans[i], "Project [")
		planned, err := expr.ParsePlan(item[:max(strings.LastIndex(item, " AS written"), 0)])
		if planned = planned.InferLiterals(getColumnType); err != nil || planned.CheckSupport() != nil || strings.Contains(item, "_common_expr") {
			unreadable = append(unreadable, text)
			continue
		}
		assertValuesMatchSpark(t, table, planned, fmt.Sprint("written", i))
	}
	// Spark computes the argument of these in a second projection, which Operator.Trace resolves.
	if expected := []string{"nullif(trim(s), t)"}; !slices.Equal(unreadable, expected) {
		t.Errorf("the plans of %q are unreadable, expected only %q", unreadable, expected)
	}
}

func TestExpressionJoinsMatchSpark(t *testing.T) {
	directory := t.TempDir()
	runSpark(t, request{Script: fmt.Sprintf(`
spark.sql("""SELECT id, element_at(array(' Straße', 'STRASSE ', 'straße', NULL, concat('k', id %% 40)), int(id %% 5) + 1) AS name,
  IF(id %% 3 = 0, 'open', 'paid') AS status, id %% 2 AS shop, 'wide' AS unused FROM range(600)""").write.parquet(%[1]q + "/visits")
spark.sql("""SELECT id, IF(id < 2, 'strasse', concat('K', id)) AS name, id %% 2 AS shop FROM range(60)""").write.parquet(%[1]q + "/places")
`, directory)})
	for _, name := range []string{"visits", "places"} {
		createView(t, name, filepath.Join(directory, name))
	}
	client := startJoinService(t)
	for joinType, strategy := range map[string]string{"inner": "salt", "left": "split-hot-keys", "right": "salt", "full": "salt", "anti": "split-nulls", "semi": "broadcast"} {
		advice, err := client.AdviseJoin(t.Context(), &pb.AdviseJoinRequest{
			Left:  &pb.Input{Table: directory + "/visits", Options: &pb.ReadOptions{Filter: "status = 'paid'"}, SelectedColumns: []string{"id"}},
			Right: &pb.Input{Table: directory + "/places"},
			On:    []string{"upper(trim(name))=upper(name)", "shop"}, Type: joinType, Strategy: strategy,
		})
		testutil.RequireNoError(t, err)
		selectList := "l.id, l.name, coalesce(l.shop, r.shop) AS shop, r.id AS id_right, r.name AS name_right"
		if joinType == "anti" || joinType == "semi" {
			selectList = "l.id, l.name, l.shop"
		}
		expected := collectRows(t, makeQueryScript(fmt.Sprintf("SELECT %s FROM (SELECT * FROM visits WHERE status = 'paid') l %s JOIN places r "+
			"ON upper(trim(l.name)) = upper(r.name) AND l.shop = r.shop", selectList, joinType)))
		for _, script := range []string{makeQueryScript(advice.SparkSql), advice.Pyspark} {
			if actual := collectRows(t, script); len(expected.Rows) == 0 || !reflect.DeepEqual(actual, expected) {
				t.Errorf("%s join: %d rows of %v, expected %d of %v:\n%s", joinType, len(actual.Rows), actual.Columns, len(expected.Rows), expected.Columns, script)
			}
		}
	}
}
