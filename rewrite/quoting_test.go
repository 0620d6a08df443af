package rewrite_test

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/unskew/unskew/internal/sqlgen"
	"github.com/unskew/unskew/internal/testutil"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/rewrite"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
)

// marker is embedded in every column name and key value that contains an injection payload.
// In generated code it must occur only inside quoted tokens.
const marker = "INJECTED"

// injectionFragments lists strings that, if unescaped, would terminate a quoted token, a
// comment or a line, or start a template expansion.
var injectionFragments = []string{
	"'", `"`, "`", `\`, `\'`, `"""`, "\n", "\r", "*/", "--", ";", "${x}", "{{ x }}", "{% x %}", "{table}", "{column}", "{values}",
}

// quotedTokens matches the string literals and quoted identifiers of each dialect.
var quotedTokens = map[sqlgen.Dialect]*regexp.Regexp{
	sqlgen.Spark:  regexp.MustCompile("(?s)'(?:[^'\\\\]|\\\\.)*'|`[^`]*`"),
	sqlgen.DuckDB: regexp.MustCompile(`'[^']*'|"[^"]*"`),
}

var (
	pythonStrings  = regexp.MustCompile(`(?s)r""".*?"""|"(?:[^"\\\n]|\\.)*"`)
	templateSyntax = regexp.MustCompile(`\$\{|\{[{%#]`)
)

// newInjectionPlan returns a joinType plan with a salted key, a split key, split NULLs and a
// repartition, and its tables. Every column name and hot key contains text.
func newInjectionPlan(text string, joinType plan.JoinType) (plan.Plan, [2]rewrite.Table) {
	textType := schema.Type{Kind: schema.Text}
	key := schema.Column{Name: "k" + text, Type: textType}
	value := schema.Column{Name: "v" + text, Type: textType}
	field := schema.Column{Name: value.Name + "." + text, Path: []string{value.Name, text}, Type: textType}
	table := rewrite.Table{Relation: "input", Columns: []schema.Column{key, value, {Name: "m" + text, Unhashable: true}}}
	joinPlan := plan.Plan{
		Type:     joinType,
		On:       []plan.KeyPair{{Columns: [2]schema.Column{key, key}, As: textType}, {Columns: [2]schema.Column{field, field}, As: textType}},
		Strategy: plan.Salt,
		Nulls:    plan.NullsSplit,
		HotKeys: []plan.HotKey{
			{Key: sketch.Key{{Text: text}, {Text: "salted"}}, Side: plan.Left, Salts: []int32{1, 2}},
			{Key: sketch.Key{{Text: text}, {Text: "split"}}, Side: plan.Right},
		},
		SaltBy:      [2][]string{{value.Name}},
		Partitions:  8,
		Repartition: true,
	}
	return joinPlan, [2]rewrite.Table{table, table}
}

// assertTextIsQuoted checks that sql contains marker, and only inside the quoted tokens of
// dialect. For Spark, it also checks that sql has no unescaped template syntax.
func assertTextIsQuoted(t *testing.T, dialect sqlgen.Dialect, sql string) {
	t.Helper()
	if !strings.Contains(sql, marker) {
		t.Errorf("%s is missing from:\n%s", marker, sql)
	}
	if unquoted := quotedTokens[dialect].ReplaceAllString(sql, ""); strings.Contains(unquoted, marker) || strings.ContainsAny(unquoted, "'\"`") {
		t.Errorf("%s or a quote character is outside a quoted token in:\n%s", marker, sql)
	}
	if dialect == sqlgen.Spark && templateSyntax.MatchString(sql) {
		t.Errorf("template syntax is not escaped in:\n%s", sql)
	}
}

func TestSQLQuotesInjectionNamesAndKeys(t *testing.T) {
	for _, fragment := range injectionFragments {
		for _, joinType := range plan.JoinTypes {
			joinPlan, tables := newInjectionPlan(fragment+marker+fragment, joinType)
			columns := rewrite.ListOutputColumns(joinPlan.Join, tables)
			for dialect := range quotedTokens {
				assertTextIsQuoted(t, dialect, rewrite.GenerateSQL(dialect, joinPlan, tables))
				assertTextIsQuoted(t, dialect, rewrite.GenerateSaltDistributionSQL(dialect, joinPlan, tables, plan.Left))
				assertTextIsQuoted(t, dialect, rewrite.GenerateChecksumSQL(dialect, "result", columns, false))
			}
		}
	}
}

func TestGroupingSQLQuotesInjectionNamesAndKeys(t *testing.T) {
	aggregates := []plan.Aggregate{"sum", plan.CountDistinct, plan.Latest, plan.CollectList, plan.CollectSet, plan.RunningSum, plan.Lag}
	for _, fragment := range injectionFragments {
		joinPlan, tables := newInjectionPlan(fragment+marker+fragment, plan.Inner)
		joinPlan.HotKeys[0].Salts = nil
		value := tables[plan.Left].Columns[1]
		for _, aggregate := range aggregates {
			for _, window := range []bool{false, true} {
				grouping := rewrite.Grouping{Window: window, Aggregate: aggregate, Table: tables[plan.Left], Values: []schema.Column{value}, OrderBy: []rewrite.SortColumn{{Column: value}}}
				assertTextIsQuoted(t, sqlgen.Spark, testutil.Must(rewrite.GenerateGroupingSQL(grouping, joinPlan)).Rewritten)
			}
		}
	}
}

func TestSkewHintKeysCannotCloseComment(t *testing.T) {
	joinPlan, tables := newInjectionPlan("*/"+marker, plan.Inner)
	sql := rewrite.GenerateSkewHintSQL(joinPlan.Join, tables, plan.Left, []sketch.Key{joinPlan.HotKeys[0].Key})
	// A SQL comment ends at the first */, even inside quotes, so the hint and the query are
	// checked separately.
	hint, query, _ := strings.Cut(sql, "*/")
	assertTextIsQuoted(t, sqlgen.Spark, hint)
	assertTextIsQuoted(t, sqlgen.Spark, query)
}

func TestPySparkQuotesInjectionNamesAndKeys(t *testing.T) {
	for _, fragment := range injectionFragments {
		joinPlan, tables := newInjectionPlan(fragment+marker+fragment, plan.Full)
		onTopLevelColumn := plan.Plan{Type: plan.Inner, On: joinPlan.On[:1]} // a plan on this key pair generates a join on a list of column names
		for _, p := range []plan.Plan{joinPlan, onTopLevelColumn} {
			script := rewrite.GeneratePySpark(rewrite.GenerateFrameSteps(p, tables, rewrite.FrameOptions{}), [2]rewrite.ScriptInput{})
			code := pythonStrings.ReplaceAllString(script, "")
			if !strings.Contains(script, marker) || strings.Contains(code, marker) || strings.Contains(code, `"`) || templateSyntax.MatchString(script) {
				t.Errorf("fragment %s is not quoted in:\n%s", strconv.Quote(fragment), script)
			}
		}
	}
}

func TestQuoteTableName(t *testing.T) {
	for name, expected := range map[string]string{
		"orders":            "`orders`",
		"main.sales.orders": "`main`.`sales`.`orders`",
		"a.b.c.d":           "`a.b.c.d`",
		"orders-2024.csv":   "`orders-2024.csv`",
		"a`; DROP TABLE b":  "`a``; DROP TABLE b`",
	} {
		if actual := rewrite.QuoteTableName(name); actual != expected {
			t.Errorf("QuoteTableName(%q) = %s, expected %s", name, actual, expected)
		}
	}
}

func TestFormatCommentEscapesLineBreaksAndTemplates(t *testing.T) {
	const expected = "-- a\\u000Ab $\\u007Bx} \\u007B\\u007B y }} c\\d\\u005C\n"
	if actual := rewrite.FormatComment(rewrite.SQLComment, "a\nb ${x} {{ y }} c\\d\\"); actual != expected {
		t.Errorf("the comment is %q, expected %q", actual, expected)
	}
}
