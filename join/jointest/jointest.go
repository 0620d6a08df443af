// Package jointest generates small tables with edge-case keys and random plans, and
// computes the expected result of their joins with a nested loop. The tests of every
// engine use it.
//
//	w := jointest.NewWriter(t)
//	c := w.WriteRandomCase(random, jointest.Keys["text"])
//	joinPlan := c.NewRandomPlan(random, plan.Full, plan.Salt)
//	expected := c.RunNestedLoopJoin(joinPlan.Join)
//
// A Writer is not safe for concurrent use.
package jointest

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/unskew/unskew/internal/duckdb"
	"github.com/unskew/unskew/internal/sqlgen"
	duckdbjoin "github.com/unskew/unskew/join/duckdb"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
)

// Column describes one key column: its path and type on each side, its comparison type As,
// and its candidate values.
type Column struct {
	// Paths contains each side's column name, followed by a field name if the column is a
	// struct.
	Paths [2][]string
	Types [2]string
	As    string
	// Values contains the non-NULL values from which random keys are sampled.
	Values []string
}

func makeKeyColumnPaths(left, right string) [2][]string { return [2][]string{{left}, {right}} }

// newSymmetricColumn returns a key column with the same name and type on both sides.
func newSymmetricColumn(name, typeName string, values ...string) Column {
	return Column{Paths: makeKeyColumnPaths(name, name), Types: [2]string{typeName, typeName}, As: typeName, Values: values}
}

// Keys maps a test case name to its key columns. It covers every key type, with values and
// names that require quoting or escaping.
var Keys = map[string][]Column{
	"text":      {newSymmetricColumn("k", "string", "O'Hare", `a\b`, "${x}", "{left}", "", "a\nb", `"""`, "é😀*/", "nul\x00")},
	"integer":   {newSymmetricColumn("select", "bigint", "1", "12345678912", "-9223372036854775808", "0")},
	"date":      {{makeKeyColumnPaths("a.b", "a b"), [2]string{"date", "date"}, "date", []string{"9999-12-31", "1970-01-01", "2024-02-29"}}},
	"decimal":   {newSymmetricColumn("k", "decimal(25,2)", "12.50", "-0.01", "12345678901234567890123.00")},
	"float":     {newSymmetricColumn("k", "double", "0.0", "-0.0", "NaN", "1e-7", "-Infinity")},
	"timestamp": {newSymmetricColumn("k", "timestamp", "2024-03-31 01:30:00.000001", "1969-12-31 23:59:59")},
	"local":     {newSymmetricColumn("k", "timestamp_ntz", "2024-03-31 02:30:00", "9999-12-31 00:00:00")},
	"binary":    {newSymmetricColumn("k", "binary", "\xff\x00", "", "abc")},
	"widened":   {{makeKeyColumnPaths("k", "K"), [2]string{"int", "bigint"}, "bigint", []string{"1", "2", "-3"}}},
	"scaled":    {{makeKeyColumnPaths("k", "k"), [2]string{"int", "decimal(12,2)"}, "decimal(12,2)", []string{"7", "0", "-3"}}},
	"cast":      {{makeKeyColumnPaths("k", "k"), [2]string{"string", "bigint"}, "bigint", []string{"7", "0", "-3"}}},
	"dated":     {{makeKeyColumnPaths("k", "k"), [2]string{"date", "string"}, "date", []string{"2024-02-29", "1970-01-01", "0001-01-01"}}},
	"field":     {{[2][]string{{"t", "it's"}, {"h", "k"}}, [2]string{"string", "string"}, "string", []string{"x", "y", "z"}}},
	"composite": {newSymmetricColumn("k", "string", "a", "a1", ""), newSymmetricColumn("k2", "boolean", "true", "false")},
}

// payloadColumnsSQL computes the non-key columns of both sides from the row number n.
const payloadColumnsSQL = `n % 3 AS salt, 'x' || n AS unskew_salt, CASE WHEN n % 2 = 0 THEN n END AS "a` + "`" + `b", n AS "${x}",
	[n, NULL] AS list, MAP {'n': n} AS "map", {'k': n} AS l`

// Case is a test case: two Parquet tables and the key of each row. The row number is stored
// in the column left_row or right_row, and some rows are duplicated.
type Case struct {
	On    []plan.KeyPair
	Paths [2]string
	Rows  [2][]Row
	// CandidateKeys contains the keys from which NewRandomPlan selects hot keys. Some of these
	// keys occur in neither table.
	CandidateKeys []sketch.Key
}

// Row identifies a table row by its Number. Key contains its key values, in the canonical
// text of the comparison type.
type Row struct {
	Number int
	Key    sketch.Key
}

// Writer writes the Parquet tables of a Case to the temporary directory Dir, with the DuckDB
// database DB.
type Writer struct {
	t         *testing.T
	DB        *sql.DB
	Dir       string
	fileCount int
}

// NewWriter returns a Writer whose DuckDB can access only a new temporary directory.
func NewWriter(t *testing.T) *Writer {
	dir := t.TempDir()
	db, err := duckdb.Open(t.Context(), duckdb.Config{AllowedDirectories: []string{dir}, Threads: 1, UTC: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return &Writer{t: t, DB: db, Dir: dir}
}

// Exec runs statement with args on w.DB, and fails the test on an error.
func (w *Writer) Exec(statement string, args ...any) {
	w.t.Helper()
	if _, err := w.DB.Exec(statement, args...); err != nil {
		w.t.Fatalf("%v\n%s", err, statement)
	}
}

// WriteParquet writes the rows of query to a new file, and returns its path.
func (w *Writer) WriteParquet(query string, args ...any) string {
	w.t.Helper()
	w.fileCount++
	path := filepath.Join(w.Dir, fmt.Sprintf("t%d.parquet", w.fileCount))
	w.Exec(duckdbjoin.FormatCopy(query, path, false, nil), args...)
	return path
}

// MustParseType returns the result of schema.ParseType for name, and panics if name is
// invalid.
func MustParseType(name string) schema.Type {
	t, err := schema.ParseType(name)
	if err != nil {
		panic(err)
	}
	return t
}

func drawRandomKey(random *rand.Rand, key []Column) sketch.Key {
	values := make(sketch.Key, len(key))
	for i, c := range key {
		if index := random.IntN(len(c.Values) + 1); index < len(c.Values) {
			values[i].Text = c.Values[index]
		} else {
			values[i].Null = true
		}
	}
	return values
}

// WriteRandomCase writes two tables with the columns in key and values drawn from random.
// Key values are duplicated, and may occur on one side, both sides or neither.
func (w *Writer) WriteRandomCase(random *rand.Rand, key []Column) *Case {
	var keys [2][]sketch.Key
	for side := range keys {
		for range 2 + random.IntN(6) {
			keys[side] = append(keys[side], slices.Repeat([]sketch.Key{drawRandomKey(random, key)}, 1+random.IntN(5))...)
		}
	}
	c := w.WriteCase(key, keys)
	for range 20 {
		c.CandidateKeys = append(c.CandidateKeys, c.canonicalizeKey(drawRandomKey(random, key)))
	}
	return c
}

// WriteCase writes two tables with the columns in key. Each side has one row for each
// element of keys[side].
func (w *Writer) WriteCase(key []Column, keys [2][]sketch.Key) *Case {
	c := new(Case)
	for _, column := range key {
		pair := plan.KeyPair{As: MustParseType(column.As)}
		for side, path := range column.Paths {
			pair.Columns[side] = schema.Column{Name: strings.Join(path, "."), Type: MustParseType(column.Types[side])}
			if len(path) > 1 {
				pair.Columns[side].Path = path
			}
		}
		c.On = append(c.On, pair)
	}
	for _, side := range plan.Sides {
		c.Paths[side] = w.writeSide(c, side, keys[side])
	}
	return c
}

func (w *Writer) writeSide(c *Case, side plan.Side, keys []sketch.Key) string {
	const d = sqlgen.DuckDB
	var values, items []string
	var args []any
	for n, key := range keys {
		if n%4 == 3 && slices.Equal(key, keys[n-1]) {
			n-- // reusing the row number duplicates the previous row
		}
		c.Rows[side] = append(c.Rows[side], Row{Number: n, Key: c.canonicalizeKey(key)})
		row := fmt.Sprint("(", n)
		for i, v := range key {
			t := c.On[i].Columns[side].Type
			row += ", CAST(? AS " + t.FormatSQL(d) + ")"
			switch {
			case v.Null:
				args = append(args, nil)
			case t.Kind == schema.Binary:
				args = append(args, append([]byte{}, v.Text...))
			default:
				args = append(args, v.Text)
			}
		}
		values = append(values, row+")")
	}
	names := "n"
	for i, pair := range c.On {
		name := fmt.Sprint("c", i)
		column := pair.Columns[side]
		names += ", " + name
		if len(column.Path) > 1 {
			name = "{" + d.QuoteString(column.Path[1]) + ": " + name + "}"
			column.Name = column.Path[0]
		}
		items = append(items, name+" AS "+d.QuoteIdentifier(column.Name))
	}
	return w.WriteParquet(fmt.Sprintf("SELECT n AS %s_row, %s, %s FROM (VALUES %s) AS v(%s)",
		side, strings.Join(items, ", "), payloadColumnsSQL, strings.Join(values, ", "), names), args...)
}

func (c *Case) canonicalizeKey(key sketch.Key) sketch.Key {
	key = slices.Clone(key)
	for i, v := range key {
		if !v.Null {
			key[i].Text, _ = schema.CanonicalizeText(c.On[i].As, v.Text)
		}
	}
	return key
}

// NewRandomPlan returns a valid plan of type join, drawn from random and independent of the
// tables' rows. It uses strategy and, unless that is plan.Plain, may add other strategies.
func (c *Case) NewRandomPlan(random *rand.Rand, join plan.JoinType, strategy plan.Strategy) plan.Plan {
	joinPlan := plan.Plan{Join: plan.Join{Type: join, On: c.On}, Strategy: strategy, Partitions: 3}
	usesStrategy := func(s plan.Strategy) bool {
		return s == strategy || strategy != plan.Plain && random.IntN(2) == 0
	}
	joinPlan.NullSafe = strategy != plan.SplitNulls && random.IntN(3) == 0
	joinPlan.Repartition = random.IntN(6) == 0
	for _, side := range random.Perm(2) {
		if strategy == plan.Broadcast && !join.PreservesSide(plan.Side(side)) && joinPlan.Broadcast == [2]bool{} {
			joinPlan.Broadcast[side] = true
		}
		if random.IntN(4) == 0 {
			joinPlan.SaltBy[side] = []string{"salt", "a`b"}
		}
	}
	joinPlan.ShuffleHash[random.IntN(2)] = random.IntN(2) == 0
	if !joinPlan.NullSafe && usesStrategy(plan.SplitNulls) {
		joinPlan.Nulls = []plan.NullStrategy{plan.NullsSplit, plan.NullsSalted}[random.IntN(2)]
	}
	for _, hotKeyStrategy := range []plan.Strategy{plan.Salt, plan.SplitHotKeys} {
		for n := random.IntN(5); usesStrategy(hotKeyStrategy) && n > 0; n-- {
			hot := plan.HotKey{Key: c.CandidateKeys[random.IntN(len(c.CandidateKeys))], Side: plan.Side(random.IntN(2))}
			for _, salt := range random.Perm(50)[:1+random.IntN(6)] {
				if hotKeyStrategy == plan.Salt {
					hot.Salts = append(hot.Salts, int32(salt+1))
				}
			}
			if join.IsExistenceJoin() && hot.Side == plan.Right {
				joinPlan.DistinctRight = true
				continue
			}
			if random.IntN(2) == 0 {
				hot.SaltCount = len(hot.Salts)
				hot.Salts = nil
			}
			if !slices.ContainsFunc(joinPlan.HotKeys, func(k plan.HotKey) bool { return slices.Equal(k.Key, hot.Key) }) {
				joinPlan.HotKeys = append(joinPlan.HotKeys, hot)
			}
		}
	}
	return joinPlan
}

// RunNestedLoopJoin returns the left and right row numbers of each row of join, sorted.
// The number is -1 for a side that is NULL padding or not in the output.
func (c *Case) RunNestedLoopJoin(join plan.Join) [][2]int {
	pairs := [][2]int{}
	matched := make([]bool, len(c.Rows[1]))
	for _, left := range c.Rows[0] {
		var matches [][2]int
		for i, right := range c.Rows[1] {
			if slices.Equal(left.Key, right.Key) && (join.NullSafe || !left.Key.HasNull()) {
				matches = append(matches, [2]int{left.Number, right.Number})
				matched[i] = true
			}
		}
		switch t, found := join.Type, len(matches) > 0; {
		case t == "semi" && found, !found && (t == "left" || t == "full" || t == "anti"):
			pairs = append(pairs, [2]int{left.Number, -1})
		case t != "semi" && t != "anti":
			pairs = append(pairs, matches...)
		}
	}
	for i, right := range c.Rows[1] {
		if !matched[i] && (join.Type == "right" || join.Type == "full") {
			pairs = append(pairs, [2]int{-1, right.Number})
		}
	}
	slices.SortFunc(pairs, func(a, b [2]int) int { return slices.Compare(a[:], b[:]) })
	return pairs
}
