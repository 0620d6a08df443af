package sqlgen_test

import (
	"testing"

	"github.com/unskew/unskew/internal/sqlgen"
)

func TestQuotingEscapesDelimitersAndTemplates(t *testing.T) {
	for _, test := range []struct{ actual, expected string }{
		{sqlgen.Spark.QuoteIdentifier("a`b"), "`a``b`"},
		{sqlgen.DuckDB.QuoteIdentifier(`a"b`), `"a""b"`},
		{sqlgen.Spark.QuotePath([]string{"a.b", "c"}), "`a.b`.`c`"},
		{sqlgen.Spark.QuoteQualifiedName("t", "${x}"), "IDENTIFIER('t.`$\\u007Bx\\u007D`')"},
		{sqlgen.Spark.QuoteString("it's \\ \n"), `'it\'s \\ \u000A'`},
		{sqlgen.Spark.QuoteString("\xff"), "CAST(X'FF' AS STRING)"},
		{sqlgen.DuckDB.QuoteString(`it's \`), `'it''s \'`},
		{sqlgen.DuckDB.QuoteString("a\x00"), "decode(unhex('6100'))"},
	} {
		if test.actual != test.expected {
			t.Errorf("the SQL is %s, expected %s", test.actual, test.expected)
		}
	}
}
