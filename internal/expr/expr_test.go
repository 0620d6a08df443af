package expr_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/unskew/unskew/internal/expr"
)

var canonicalTexts = map[string]string{
	"LOWER( TRIM(Email) )":                 "lower(trim(Email))",
	"`order id`.`in` == \"it's\"":          "`order id`.`in` = 'it\\'s'",
	"a<>1 and not b or c is not null":      "a != 1 AND NOT b OR c IS NOT NULL",
	"(a OR b) AND (c = 1) = true":          "(a OR b) AND (c = 1) = true",
	"a not between 1 and 2.5":              "NOT (a >= 1 AND a <= 2.5)",
	"a not in (-1L, 1e3)":                  "NOT a IN (cast(-1 as bigint), 1E3)",
	"nvl(CAST(a AS Decimal(5)), 0)":        "coalesce(cast(a as decimal(5,0)), 0)",
	"day >= date '2026-01-01'":             "day >= cast('2026-01-01' as date)",
	`concat(a, '${x}\uD83D\uDE00\n''')`:    `concat(a, '$\u007Bx\u007D😀\u000A\'')`,
	"try_cast(größe as long) <=> null":     "try_cast(`größe` as bigint) <=> NULL",
	"a = '1; DROP TABLE t -- ' OR `)` = 1": "a = '1; DROP TABLE t -- ' OR `)` = 1",
}

func TestParseReturnsCanonicalText(t *testing.T) {
	for text, expected := range canonicalTexts {
		if node, err := expr.Parse(text); err != nil || node.String() != expected {
			t.Errorf("Parse(%q) = %v, %v; expected %s", text, node, err, expected)
		}
	}
}

func TestParseNamesUnsupportedConstruct(t *testing.T) {
	for text, expected := range map[string]string{
		"md5(email)":                     "the function md5 is not supported",
		"reflect('java.lang.System')":    "the function reflect is not supported",
		"id % 10":                        "the operator % is not supported",
		"a LIKE 'x%'":                    "LIKE is not supported",
		"CASE WHEN a THEN 1 END":         "CASE is not supported",
		"to_date(a, 'dd/MM/yyyy')":       "to_date with 2 arguments is not supported",
		"cast(a as array)":               "a cast to array is not supported",
		"a IN (SELECT id FROM t)":        `found "id" where ) is expected`,
		"a = 1; DROP TABLE t":            `found ";" where the end of the expression is expected`,
		"a = 'open":                      "is empty or not closed",
		"lower(":                         "the expression ends where",
		"1st = 2":                        "backticks",
		strings.Repeat("(", 1000):        "depth limit",
		strings.Repeat("a", 64<<10+1):    "exceeds the limit",
		"(a BETWEEN 1 AND 2) BETWEEN 1 ": "BETWEEN on a value",
	} {
		if _, err := expr.Parse(text); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("Parse(%.40q): %v; expected %q", text, err, expected)
		}
	}
}

var planTexts = map[string]string{
	"lower(trim(email#7, None))":                               "lower(trim(email))",
	"(status#1 = salt AND pepper)":                             "status = 'salt AND pepper'",
	"((status#1 = 007) OR NOT (id#2L <= 007))":                 "status = '007' OR NOT id <= cast('007' as bigint)",
	"concat_ws(, , status#1, cast(id#2L as string))":           "concat_ws(', ', status, cast(id as string))",
	"if ((status#1 = )) null else status#1":                    "nullif(status, '')",
	"id#2L INSET 1, 2":                                         "id IN (1, 2)",
	"coalesce(day#3, 2026-01-01)":                              "coalesce(day, cast('2026-01-01' as date))",
	"knownfloatingpointnormalized(normalizenanandzero(x#4))":   "x",
	"(Company Name#5.city IN (Oslo,New York) AND isnull(x#4))": "`Company Name`.city IN ('Oslo', 'New York') AND x IS NULL",
	"sum(x#4)#9L": "`sum(x#4)`",
}

func getColumnType(column *expr.Node) string {
	return map[string]string{"status": "string", "id": "bigint", "day": "date"}[column.Path[0]]
}

func TestParsePlanInfersLiteralTypes(t *testing.T) {
	for text, expected := range planTexts {
		node, err := expr.ParsePlan(text)
		if actual := node.InferLiterals(getColumnType).String(); err != nil || actual != expected {
			t.Errorf("ParsePlan(%q) = %s, %v; expected %s", text, actual, err, expected)
		}
	}
}

func TestIndexOutsideParentheses(t *testing.T) {
	for text, expected := range map[string]int{"a=b": 1, "if(a=b, ')=', c)=d": 16, "it's=b": 4, "size (cm=b": 8, "f(a=b)": -1} {
		if actual := expr.IndexOutsideParentheses(text, '='); actual != expected {
			t.Errorf("the index in %q is %d, expected %d", text, actual, expected)
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range canonicalTexts {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		node, err := expr.Parse(text)
		if err != nil || len(text) > 500 { // the canonical text of a longer input can exceed the limits
			return
		}
		reparsed, err := expr.Parse(node.String())
		if err != nil || reparsed.String() != node.String() || !slices.Equal(reparsed.ListColumns(), node.ListColumns()) {
			t.Fatalf("%q is printed as %q, which is read as %v: %v", text, node, reparsed, err)
		}
	})
}

func FuzzParsePlan(f *testing.F) {
	for text := range planTexts {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		node, err := expr.ParsePlan(text)
		if err != nil {
			return
		}
		typed := node.InferLiterals(getColumnType)
		_ = typed.String()
		for descendant := range typed.RedactLiterals().Walk() {
			if descendant.Kind == expr.String || descendant.Kind == expr.Untyped {
				t.Fatalf("%q keeps the literal %q", text, descendant.Text)
			}
		}
	})
}
