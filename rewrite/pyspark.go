package rewrite

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/unskew/unskew/internal/sqlgen"
	"github.com/unskew/unskew/plan"
)

// ScriptInput specifies the source of the DataFrame left or right in a script from
// GeneratePySpark, and whether the script checkpoints that DataFrame.
type ScriptInput struct {
	// Relation is the SQL relation to read. If it is empty, the script requires an existing
	// DataFrame variable named left or right.
	Relation string
	// Checkpoint is true if the script calls localCheckpoint on the input, so that two reads
	// return the same rows.
	Checkpoint bool
}

// GeneratePySpark returns a script that reads each side as inputs specifies, runs steps, and
// assigns the result to `joined`.
func GeneratePySpark(steps []Step, inputs [2]ScriptInput) string {
	var script []string
	for _, side := range plan.Sides {
		if relation := inputs[side].Relation; relation != "" {
			script = append(script, fmt.Sprintf("%s = %s  # or your DataFrame", side, formatSparkSQLCall("SELECT * FROM "+relation)))
		}
	}
	for _, side := range plan.Sides {
		if inputs[side].Checkpoint {
			script = append(script, fmt.Sprintf("%s = %[1]s.localCheckpoint()  # read twice below; not needed if it is deterministic", side))
		}
	}
	if len(script) > 0 {
		script = append(script, "")
	}
	for _, step := range steps {
		start := step.Frame
		if step.SQL != "" {
			start = formatSparkSQLCall(step.SQL)
		}
		calls := sqlgen.FormatItems(step.Calls, Call.formatPython)
		line := step.Name + " = " + start + strings.Join(calls, "")
		if len(line) > lineWidth && len(calls) > 1 {
			line = step.Name + " = (\n    " + start + "\n    " + strings.Join(calls, "\n    ") + "\n)"
		}
		script = append(script, line)
	}
	return "from pyspark.sql import functions as F\n\n" + strings.Join(script, "\n") + "\n"
}

func formatPythonSettings(settings map[string]string) []string {
	return sqlgen.FormatItems(slices.Sorted(maps.Keys(settings)), func(name string) string {
		return "spark.conf.set(" + quotePythonStrings([]string{name, settings[name]}) + ")"
	})
}

func formatSparkSQLCall(query string) string { return "spark.sql(" + quotePythonSQL(query) + ")" }

// quotePythonSQL returns sql as a Python literal. Multi-line SQL is written as a raw string if
// it requires no escape sequences.
func quotePythonSQL(sql string) string {
	requiresEscape := func(r rune) bool { return r != '\n' && sqlgen.IsUnprintable(r) }
	if !strings.Contains(sql, "\n") || strings.Contains(sql, `"""`) || strings.ContainsFunc(sql, requiresEscape) {
		return quotePythonString(sql)
	}
	return `r"""` + "\n" + sql + "\n" + `"""`
}

// quotePythonString returns text as a Python literal. Python accepts every escape sequence
// that strconv.Quote writes for valid UTF-8.
func quotePythonString(text string) string { return strconv.Quote(text) }

// quotePythonStrings returns texts as comma-separated Python literals. It also escapes each
// opening brace, because dbt scans Python models for Jinja syntax.
func quotePythonStrings(texts []string) string {
	return strings.ReplaceAll(strings.Join(sqlgen.FormatItems(texts, quotePythonString), ", "), "{", `\x7b`)
}

func formatPythonExpr(expression string) string {
	return "F.expr(" + quotePythonSQL(expression) + ")"
}

func (c Where) formatPython() string { return ".where(" + quotePythonSQL(string(c)) + ")" }
func (c Drop) formatPython() string  { return ".drop(" + quotePythonStrings(c) + ")" }
func (c Distinct) formatPython() string {
	return ".selectExpr(" + quotePythonStrings(c) + ").distinct()"
}
func (c Union) formatPython() string { return ".union(" + string(c) + ")" }
func (c Hint) formatPython() string  { return ".hint(" + quotePythonString(string(c)) + ")" }

func (c WithColumn) formatPython() string {
	return ".withColumn(" + quotePythonString(c.Name) + ", " + formatPythonExpr(c.Expression) + ")"
}

func (c Rename) formatPython() string {
	return ".withColumnRenamed(" + quotePythonStrings([]string{c.From, c.To}) + ")"
}

func (c Repartition) formatPython() string {
	return fmt.Sprintf(".repartition(%d, %s)", c.Partitions, strings.Join(sqlgen.FormatItems(c.Columns, formatPythonExpr), ", "))
}

func (c Join) formatPython() string {
	frame := c.Frame
	on := "[" + quotePythonStrings(c.Using) + "]"
	if c.Broadcast {
		frame = "F.broadcast(" + frame + ")"
	}
	if c.On != "" {
		on = formatPythonExpr(c.On)
	}
	return fmt.Sprintf(".join(%s, %s, %q)", frame, on, c.How)
}
