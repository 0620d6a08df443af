package physical_test

import (
	"encoding/json/v2"
	"fmt"
	"strings"
	"testing"

	"github.com/unskew/unskew/internal/expr"
	"github.com/unskew/unskew/internal/testutil"
	"github.com/unskew/unskew/spark/physical"
)

// buildChain returns the plan in which each of lines is the only child of the previous line.
func buildChain(description string, lines ...string) *physical.Operator {
	var children []any
	for i := len(lines) - 1; i >= 0; i-- {
		name, _, _ := strings.Cut(strings.ReplaceAll(lines[i], "(", " "), " ")
		children = []any{map[string]any{"nodeName": name, "simpleString": lines[i], "children": children, "metadata": map[string]string{"DataFilters": "[]"}}}
	}
	return physical.ParseLoggedPlan(testutil.Must(json.Marshal(map[string]any{"physicalPlanDescription": description, "sparkPlanInfo": children[0]})))
}

func traceKey(root *physical.Operator, key string) string {
	var texts []string
	for _, lineage := range root.Trace([]*expr.Node{testutil.Must(expr.ParsePlan(key))}) {
		texts = append(texts, fmt.Sprint(lineage.Expressions, lineage.Filters, lineage.IsExact, lineage.IsDeduplicated))
	}
	return strings.Join(texts, "; ")
}

func TestTraceUsesDescriptionForAggregatesAndTruncatedLists(t *testing.T) {
	var columns []string
	for i := range 30 {
		columns = append(columns, fmt.Sprintf("c%d#%d", i, 100+i))
	}
	description := "(1) Scan parquet\nOutput [30]: [" + strings.Join(columns, ", ") + "]\n\n" +
		"(3) HashAggregate\nKeys [1]: [_grouping#1]\nFunctions [1]: [count(1)]\nResults [2]: [_grouping#1 AS k#2, count(1)#3L AS n#4L]\n"
	root := buildChain(description, "HashAggregate(keys=[_grouping#1], functions=[count(1)])", "Project [lower(c29#129) AS _grouping#1]",
		"Filter (c0#100 > 5)", "Scan parquet ["+strings.Join(columns[:24], ",")+",... 6 more fields]")
	for key, expected := range map[string]string{"k#2": "[lower(c29)] [c0 > 5] false true", "n#4L": ""} {
		if actual := traceKey(root, key); actual != expected {
			t.Errorf("%s is traced to %q, expected %q", key, actual, expected)
		}
	}
}

func TestTraceStopsAtExponentialAliases(t *testing.T) {
	var lines []string
	for i := range 100 {
		lines = append(lines, fmt.Sprintf("Project [concat(k#%[1]d, k#%[1]d) AS k#%d]", i+1, i))
	}
	if actual := traceKey(buildChain("", append(lines, "Scan parquet [k#100]")...), "k#0"); actual != "" {
		t.Errorf("the key is traced to %.100s", actual)
	}
}
