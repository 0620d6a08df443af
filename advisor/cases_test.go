package advisor_test

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/unskew/unskew/advisor"
	"github.com/unskew/unskew/advisor/wording"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/spark"
	"github.com/unskew/unskew/stats"
)

var update = flag.Bool("update", false, "rewrite the expected output of each case in testdata")

// TestAdviceMatchesGoldenFiles runs the cases in testdata, which are separated by blank
// lines. In each case, ---- separates the request from the expected advice.
func TestAdviceMatchesGoldenFiles(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txt")
	if len(paths) == 0 {
		t.Fatal("testdata has no cases")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			cases := strings.Split(strings.TrimSpace(string(text)), "\n\n")
			for i, expected := range cases {
				request, _, _ := strings.Cut(expected, "----")
				cases[i] = request + "----\n" + runCase(t, request)
				if cases[i] != expected && !*update {
					t.Errorf("actual:\n%s\n\nexpected:\n%s", cases[i], expected)
				}
			}
			if *update {
				if err := os.WriteFile(path, []byte(strings.Join(cases, "\n\n")+"\n"), 0o600); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
}

// arguments contains the name=value pairs of one line of a test case's request. A name with
// no value maps to "true".
type arguments map[string]string

// parseNumber parses text as a number with an optional suffix K (1e3) or M (1e6). It returns
// fallback if parsing fails.
func parseNumber(text string, fallback float64) float64 {
	if number, err := strconv.ParseFloat(strings.NewReplacer("K", "e3", "M", "e6").Replace(text), 64); err == nil {
		return number
	}
	return fallback
}

// runCase parses text as the request of one test case, and returns the formatted advice.
func runCase(t *testing.T, text string) string {
	lines := map[string]arguments{} // keyed by each line's first word
	conf := map[string]string{}
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		lines[fields[0]] = arguments{}
		for _, field := range fields[1:] {
			name, value, _ := strings.Cut(field, "=")
			lines[fields[0]][name] = cmp.Or(value, "true")
			if strings.HasPrefix(name, "spark.") {
				conf[name] = value
			}
		}
	}
	left := buildInput(t, "orders", lines["left"])
	for _, operator := range []string{"group-by", "window"} {
		if args := lines[operator]; args != nil {
			advice, err := advisor.AdviseGrouping(advisor.Grouping{Input: left, Window: operator == "window", Aggregate: plan.Aggregate(args["agg"])})
			return formatAdvice(advice, err, false)
		}
	}
	args := lines["advise"]
	request := newRequest(plan.JoinType(cmp.Or(args["type"], "inner")), left, buildInput(t, "customers", lines["right"]))
	request.Strategy = plan.Strategy(args["strategy"])
	request.Then = args["then"]
	request.Conf = conf
	request.NullSafe = args["null-safe"] != ""
	request.Serverless = args["serverless"] != ""
	request.HasExtraCondition = args["extra-condition"] != ""
	request.AllowExplosion = args["allow-explosion"] != ""
	request.BroadcastLimit, _ = spark.ParseSize("limit", args["broadcast-limit"])
	advice, err := advisor.AdviseJoin(t.Context(), request)
	return formatAdvice(advice, err, true)
}

// buildInput returns an input called name, with a profile of the table that args describes.
// The rows that are neither NULL nor hot are divided equally among the keys k0, k1 and so
// on.
func buildInput(t *testing.T, name string, args arguments) advisor.Input {
	keyType, _ := schema.ParseType(cmp.Or(args["type"], "string"))
	batch := &schema.Batch{Columns: []schema.Vector{{Type: keyType}}}
	totalRows := parseNumber(args["rows"], 0)
	remainingRows := int64(totalRows)
	addKey := func(value schema.Value, amount string) {
		number, isPercent := strings.CutSuffix(amount, "%")
		rows := parseNumber(number, 0)
		if isPercent {
			rows *= totalRows / 100
		}
		batch.Columns[0].Append(value)
		batch.RowCount++
		batch.Weights = append(batch.Weights, int64(rows))
		remainingRows -= int64(rows)
	}
	addKey(schema.Value{Null: true}, args["nulls"])
	for hotKey := range strings.SplitSeq(args["hot"], ",") {
		if key, amount, ok := strings.Cut(hotKey, ":"); ok {
			addKey(schema.Value{Text: key}, amount)
		}
	}
	keyCount := int64(parseNumber(args["keys"], float64(remainingRows)))
	for i := range keyCount {
		addKey(schema.Value{Text: fmt.Sprint("k", i)}, fmt.Sprint(remainingRows/(keyCount-i)))
	}

	rowBytes := parseNumber(args["width"], 120)
	profile := newProfile(t, batch)
	profile.RowSize = stats.RowSize{Memory: rowBytes, Shuffled: rowBytes / 2, ShuffledHot: rowBytes * 0.4}
	profile.Layout = stats.Layout{
		Files:        stats.SizeDistribution{Count: int64(parseNumber(args["files"], 1)), Total: int64(parseNumber(args["file-bytes"], totalRows*rowBytes/3))},
		Unsplittable: args["gzip"] != "",
	}
	input := advisor.Input{Name: name, Profile: profile, Scale: parseNumber(args["scale"], 1), Bucketed: args["bucketed"] != "", Unstable: args["unstable"] != ""}
	if args["stale"] != "" {
		input.StaleReason = "its source has changed since"
	}
	return input
}

// formatAdvice formats advice, or err if it is not nil, in the golden file format. Each
// message is followed by its code. If isJoin is true, the plan and the row counts are
// included.
func formatAdvice(advice *advisor.Advice, err error, isJoin bool) string {
	if err != nil {
		return "error: " + option.ExpandReferences(err.Error(), func(name option.Name, _ string) string { return "<" + string(name) + ">" })
	}
	formatWithCode := func(message advisor.Message) string {
		return fmt.Sprintf("%s [%s]", wording.FormatMessage(message), message.GetCode())
	}
	lines := []string{"verdict: " + string(advice.Verdict), formatWithCode(advice.Summary)}
	reachedAQE := false
	for i, step := range advice.Steps { // report only the AQE step and the last two steps
		reachedAQE = reachedAQE || step.Verdict == advisor.VerdictAQE
		if i >= len(advice.Steps)-2 || step.Verdict == advisor.VerdictAQE {
			lines = append(lines, fmt.Sprintf("%s? %s", step.Verdict, formatWithCode(step.Reason)))
		}
	}
	if isJoin {
		lines = append(lines, "plan: "+wording.FormatPlan(advice), fmt.Sprintf("output: %d rows; heaviest task: %d rows, then %d",
			advice.Output.Estimate, slices.Max(advice.RowsBefore), slices.Max(append(advice.RowsAfter, 0))))
	}
	for _, name := range slices.Sorted(maps.Keys(advice.Settings)) {
		lines = append(lines, "set: "+name+"="+advice.Settings[name])
	}
	if reachedAQE {
		for _, name := range slices.Sorted(maps.Keys(advice.AQE.Settings)) {
			lines = append(lines, "for aqe: "+name+"="+advice.AQE.Settings[name])
		}
	}
	for _, warning := range advice.Warnings {
		lines = append(lines, "warning: "+formatWithCode(warning))
	}
	return strings.Join(lines, "\n")
}
