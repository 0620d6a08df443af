package diagnoses

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/unskew/unskew/advisor/diagnosis"
	"github.com/unskew/unskew/internal/expr"
	"github.com/unskew/unskew/internal/sqlgen"
	"github.com/unskew/unskew/internal/textfmt"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/workflow"
)

// This file writes the command and the Python call that finish a diagnosis where the tables can be read.

// formatNextCommand returns the advise command for the join of finding, or the profile command for its
// skewed input. It returns "" if that input has no single source with a supported key.
func formatNextCommand(finding *workflow.Finding) string {
	var words []string
	addFlag := func(name, value string) {
		if value != "" {
			words = append(words, "--"+name, value)
		}
	}
	if finding.JoinType != "" && finding.Inputs[plan.Left].HasProfilableSource() && finding.Inputs[plan.Right].HasProfilableSource() {
		left, right := finding.Inputs[plan.Left].Lineages[0], finding.Inputs[plan.Right].Lineages[0]
		words = []string{"advise", formatLocation(&finding.Inputs[plan.Left]), formatLocation(&finding.Inputs[plan.Right])}
		rightKey := workflow.ListKeyNames(right.Expressions)
		for i, name := range workflow.ListKeyNames(left.Expressions) {
			addFlag("on", name+"="+rightKey[i])
		}
		addFlag("type", string(finding.JoinType))
		if finding.IsNullSafe {
			words = append(words, "--null-safe")
		}
		addFlag("left-filter", expr.FormatConjunction(left.Filters))
		addFlag("right-filter", expr.FormatConjunction(right.Filters))
		addFlag("then", finding.NextOperator)
		if finding.HasExtraCondition {
			words = append(words, "--extra-condition")
		}
	} else if input := finding.GetInput(); input.HasProfilableSource() {
		words = []string{"profile", formatLocation(input), "--dry-run"}
		addFlag("key", strings.Join(workflow.ListKeyNames(input.Lineages[0].Expressions), ","))
		addFlag("filter", expr.FormatConjunction(input.Lineages[0].Filters))
	} else {
		return ""
	}
	if command := strings.Join(words[1:3], " "); strings.Contains(strings.NewReplacer("s3://", "", "s3a://", "").Replace(command), ":") {
		words = append(words, "--engine", "spark", "--spark", "sc://HOST:15002")
	}
	return "unskew " + strings.Join(sqlgen.FormatItems(words, textfmt.QuoteShellWord), " ")
}

// formatLocation returns the argument that names the source of input, which must be profilable.
func formatLocation(input *diagnosis.Input) string {
	source := input.Lineages[0].Source
	return cmp.Or(source.Path, "table:"+source.Table)
}

// formatNextPython returns the Python calls that advise on the join of finding, or profile the key of
// any other operator, in the user's Spark session.
func formatNextPython(finding *workflow.Finding) string {
	lines := []string{"client = unskew.Client()"}
	variables := []string{"rows"}
	if finding.JoinType != "" {
		variables = []string{"left", "right"}
	}
	var keys [2][]string
	for side, variable := range variables {
		input := &finding.Inputs[side]
		selectList := []string{"*"}
		for i, node := range input.Key {
			name := strings.Join(node.Path, ".")
			if node.Kind != expr.Column {
				name = fmt.Sprintf("%s_key_%d", variable, i+1)
				selectList = append(selectList, node.FormatSQL(expr.QuoteColumn)+" AS "+name)
			}
			keys[side] = append(keys[side], strconv.Quote(name))
		}
		line := fmt.Sprintf("%s = spark.sql(%q)", variable, "SELECT "+strings.Join(selectList, ", ")+" FROM "+finding.Relations[side])
		if !strings.HasPrefix(finding.Relations[side], "(") {
			line += fmt.Sprintf("  # a view of the query's rows from %q", input.Name)
		}
		lines = append(lines, line)
	}
	if finding.JoinType == "" {
		call := fmt.Sprintf("print(client.profile(rows, table=%q, key=[%s], store=False))", finding.Inputs[0].Name, strings.Join(keys[0], ", "))
		return strings.Join(append(lines, call), "\n")
	}
	var pairs []string
	for i, name := range keys[plan.Left] {
		pairs = append(pairs, name+": "+keys[plan.Right][i])
	}
	arguments := fmt.Sprintf("left, right, {%s}, %q", strings.Join(pairs, ", "), finding.JoinType)
	if finding.IsNullSafe {
		arguments += ", null_safe=True"
	}
	if finding.NextOperator != "" {
		arguments += fmt.Sprintf(", then=%q", finding.NextOperator)
	}
	return strings.Join(append(lines, "client.advise("+arguments+", show=True)"), "\n")
}
