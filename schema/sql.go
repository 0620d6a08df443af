package schema

import (
	"fmt"
	"strings"

	"github.com/unskew/unskew/internal/expr"
	"github.com/unskew/unskew/internal/sqlgen"
)

// duckDBTypeNames maps a Spark SQL type name to DuckDB's, where the two names differ.
var duckDBTypeNames = map[string]string{"BINARY": "BLOB", "TIMESTAMP": "TIMESTAMPTZ", "TIMESTAMP_NTZ": "TIMESTAMP"}

// sparkIntegerSuffixes maps an integer width in bits to its Spark SQL literal suffix.
var sparkIntegerSuffixes = map[int]string{8: "Y", 16: "S", 64: "L"}

// FormatSQL returns the upper-case SQL type name of t in dialect, such as BIGINT.
func (t Type) FormatSQL(dialect sqlgen.Dialect) string {
	name := strings.ToUpper(t.String())
	if duckDBName, ok := duckDBTypeNames[name]; ok {
		return dialect.SelectSyntax(name, duckDBName)
	}
	return name
}

// FormatCast returns a CAST expression in dialect that converts expression to the type t.
func (t Type) FormatCast(dialect sqlgen.Dialect, expression string) string {
	return "CAST(" + expression + " AS " + t.FormatSQL(dialect) + ")"
}

// FormatLiteral returns value, whose text must be canonical, as a SQL literal of type t.
func (t Type) FormatLiteral(dialect sqlgen.Dialect, value Value) string {
	switch {
	case value.Null:
		return t.FormatCast(dialect, "NULL")
	case t.Kind == Text:
		return dialect.QuoteString(value.Text)
	case t.Kind == Binary:
		return fmt.Sprintf(dialect.SelectSyntax("X'%X'", "unhex('%X')"), value.Text)
	case t.Kind == Timestamp && !t.NoTimeZone:
		return t.FormatCast(dialect, dialect.QuoteString(value.Text+"+00:00"))
	case t.Kind == Int && dialect == sqlgen.Spark:
		return value.Text + sparkIntegerSuffixes[t.Bits]
	}
	return t.FormatCast(dialect, dialect.QuoteString(value.Text))
}

// FormatReference returns a SQL column reference to c in dialect, qualified by the table
// alias unless alias is empty. For Spark, an expression is written out. For DuckDB, the
// relation must compute it in a column called c.Name.
func (c Column) FormatReference(dialect sqlgen.Dialect, alias string) string {
	if c.IsExpression && dialect == sqlgen.Spark {
		return expr.ParseKey(c.Name).FormatOperand(func(path []string) string { return dialect.QuoteField(alias, path) })
	}
	return dialect.QuoteField(alias, c.GetFullPath())
}
