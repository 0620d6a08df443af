package rewrite_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/unskew/unskew/internal/sqlgen"
	"github.com/unskew/unskew/internal/testutil"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/rewrite"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
)

var update = flag.Bool("update", false, "rewrite the expected output in testdata")

// sectionPrefix starts the header line of each section of expected output.
const sectionPrefix = "\n---- "

// TestGeneratedCodeMatchesGoldenFiles checks each file in testdata. A file starts with
// these directives, one on each line:
//
//	left|right NAME:TYPE...    a table's columns; a final "..." marks it as partial
//	on LEFT RIGHT TYPE         a pair of key columns, and the type that they are compared as
//	type TYPE                  the join type
//	null-safe                  NULL matches NULL
//	distinct-right             the right side is deduplicated
//	nulls split|salt           the strategy for NULL keys
//	broadcast SIDE             a side to broadcast
//	shuffle-hash SIDE          the build side of a shuffled hash join
//	hot SIDE KEY [SALT...|xN]  a hot key, with its values separated by commas; xN is a salt count
//	hot-keys-table SIDE NAME   the table that supplies a side's hot keys
//	salt-by SIDE NAME...       the columns that select a row's salt
//	repartition COUNT          a fixed partition count
//
// Each section that follows has a header that selects a generator (see generateSection),
// and then that generator's expected output. This test checks only the generated text.
// The tests in join and test/spark check that the code returns the correct rows.
func TestGeneratedCodeMatchesGoldenFiles(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found %d golden files, error %v", len(paths), err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			expected, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			sections := strings.Split(string(expected), sectionPrefix)
			input := parseInput(t, sections[0])
			actual := sections[0]
			for _, section := range sections[1:] {
				header, _, _ := strings.Cut(section, "\n")
				actual += sectionPrefix + header + "\n" + strings.TrimSuffix(input.generateSection(t, header), "\n") + "\n"
			}
			if *update {
				if err := os.WriteFile(path, []byte(actual), 0o600); err != nil {
					t.Fatal(err)
				}
			} else if diff := cmp.Diff(string(expected), actual); diff != "" {
				t.Errorf("output differs (-expected +actual); use -update to accept it:\n%s", diff)
			}
		})
	}
}

// goldenInput contains the plan and tables that a golden file's directives specify.
type goldenInput struct {
	plan   plan.Plan
	tables [2]rewrite.Table
}

func parseInput(t *testing.T, text string) goldenInput {
	t.Helper()
	input := goldenInput{plan: plan.Plan{Type: plan.Inner, Strategy: plan.Plain}}
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) > 0 && fields[0] != "#" {
			input.applyDirective(t, fields[0], fields[1:])
		}
	}
	if err := input.plan.Validate(); err != nil {
		t.Fatal(err)
	}
	return input
}

func (in *goldenInput) applyDirective(t *testing.T, name string, arguments []string) {
	t.Helper()
	switch name {
	case "left", "right":
		in.tables[testutil.Must(plan.ParseSide(name))] = parseTable(name+"_table", arguments)
	case "on":
		columns := [2]schema.Column{in.findColumn(plan.Left, arguments[0]), in.findColumn(plan.Right, arguments[1])}
		in.plan.On = append(in.plan.On, plan.KeyPair{Columns: columns, As: testutil.Must(schema.ParseType(arguments[2]))})
	case "type":
		in.plan.Type = plan.JoinType(arguments[0])
	case "distinct-right":
		in.plan.DistinctRight = true
	case "null-safe":
		in.plan.NullSafe = true
	case "nulls":
		in.plan.Nulls = plan.NullStrategy(arguments[0])
	case "broadcast":
		in.plan.Broadcast[testutil.Must(plan.ParseSide(arguments[0]))] = true
	case "shuffle-hash":
		in.plan.ShuffleHash[testutil.Must(plan.ParseSide(arguments[0]))] = true
	case "hot-keys-table":
		in.tables[testutil.Must(plan.ParseSide(arguments[0]))].HotKeys = &rewrite.HotKeysTable{Relation: arguments[1], SaltCount: 50_000}
	case "hot":
		in.plan.HotKeys = append(in.plan.HotKeys, parseHotKey(arguments))
	case "salt-by":
		in.plan.SaltBy[testutil.Must(plan.ParseSide(arguments[0]))] = arguments[1:]
	case "repartition":
		in.plan.Repartition = true
		in.plan.Partitions = testutil.Must(strconv.Atoi(arguments[0]))
	default:
		t.Fatalf("unknown directive %q", name)
	}
}

func parseTable(relation string, fields []string) rewrite.Table {
	table := rewrite.Table{Relation: relation}
	for _, field := range fields {
		switch name, typeName, _ := strings.Cut(field, ":"); {
		case field == "...":
			table.Partial = true
		case typeName == "map" || typeName == "array":
			table.Columns = append(table.Columns, schema.Column{Name: name, Unhashable: typeName == "map"})
		default:
			table.Columns = append(table.Columns, schema.Column{Name: name, Type: testutil.Must(schema.ParseType(typeName))})
		}
	}
	return table
}

func parseHotKey(arguments []string) plan.HotKey {
	hot := plan.HotKey{Side: testutil.Must(plan.ParseSide(arguments[0]))}
	for text := range strings.SplitSeq(arguments[1], ",") {
		if text == "NULL" {
			hot.Key = append(hot.Key, schema.Value{Null: true})
		} else {
			hot.Key = append(hot.Key, schema.Value{Text: text})
		}
	}
	for _, salt := range arguments[2:] {
		if count, isCount := strings.CutPrefix(salt, "x"); isCount {
			hot.SaltCount = testutil.Must(strconv.Atoi(count))
			continue
		}
		hot.Salts = append(hot.Salts, int32(testutil.Must(strconv.ParseInt(salt, 10, 32))))
	}
	return hot
}

func (in *goldenInput) findColumn(side plan.Side, name string) schema.Column {
	columns := in.tables[side].Columns
	return columns[slices.Index(schema.ListColumnNames(columns), name)]
}

// generateSection returns the generated code for header, which is a generator's name
// followed by its options. The dialect is Spark unless an option is "duckdb".
func (in *goldenInput) generateSection(t *testing.T, header string) string {
	t.Helper()
	fields := strings.Fields(header)
	hasOption := func(name string) bool { return slices.Contains(fields[1:], name) }
	dialect := sqlgen.Spark
	if hasOption("duckdb") {
		dialect = sqlgen.DuckDB
	}
	frameOptions := rewrite.FrameOptions{BothKeys: hasOption("both-keys"), Condition: hasOption("condition"), SQLColumns: hasOption("sql-columns")}

	switch fields[0] {
	case "sql":
		return rewrite.GenerateSQL(dialect, in.plan, in.tables)
	case "plain":
		return rewrite.GeneratePlainSQL(dialect, in.plan.Join, in.tables)
	case "steps":
		return formatSteps(rewrite.GenerateFrameSteps(in.plan, in.tables, frameOptions))
	case "pyspark":
		var inputs [2]rewrite.ScriptInput
		for _, side := range plan.Sides {
			inputs[side] = rewrite.ScriptInput{Relation: in.tables[side].Relation, Checkpoint: in.plan.ReadsSideTwice(side)}
		}
		return rewrite.GeneratePySpark(rewrite.GenerateFrameSteps(in.plan, in.tables, frameOptions), inputs)
	case "checksum":
		return rewrite.GenerateChecksumSQL(dialect, "result", rewrite.ListOutputColumns(in.plan.Join, in.tables), hasOption("text"))
	case "salt-distribution":
		return rewrite.GenerateSaltDistributionSQL(dialect, in.plan, in.tables, plan.Left)
	case "skew-hint":
		var keys []sketch.Key
		for _, hot := range in.plan.HotKeys {
			keys = append(keys, hot.Key)
		}
		return rewrite.GenerateSkewHintSQL(in.plan.Join, in.tables, plan.Left, keys)
	case "group-by", "window": // fields[1:4] are the aggregate, the value column and the order column
		grouping := rewrite.Grouping{Window: fields[0] == "window", Aggregate: plan.Aggregate(fields[1]), Table: in.tables[plan.Left]}
		if grouping.Aggregate.AcceptsValue() {
			grouping.Values = append(grouping.Values, in.findColumn(plan.Left, fields[2]))
		}
		grouping.OrderBy = []rewrite.SortColumn{{Column: in.findColumn(plan.Left, fields[3])}}
		queries, err := rewrite.GenerateGroupingSQL(grouping, in.plan)
		sql := queries.Rewritten
		switch {
		case err != nil:
			return "error: " + err.Error()
		case hasOption("pyspark"):
			return rewrite.GenerateGroupingPySpark(sql, map[string]string{"spark.sql.shuffle.partitions": "400"})
		}
		return sql
	}
	t.Fatalf("unknown generator %q", fields[0])
	return ""
}

func formatSteps(steps []rewrite.Step) string {
	var text strings.Builder
	for _, step := range steps {
		if step.SQL != "" {
			fmt.Fprintf(&text, "%s = SQL %q\n", step.Name, step.SQL)
		} else {
			fmt.Fprintf(&text, "%s = %s\n", step.Name, step.Frame)
		}
		for _, call := range step.Calls {
			fmt.Fprintf(&text, "  %s %+v\n", strings.TrimPrefix(fmt.Sprintf("%T", call), "rewrite."), call)
		}
	}
	return text.String()
}
