package render

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	pb "github.com/unskew/unskew/proto/unskew/v1"
)

// maxFindingKeys is the maximum number of hot keys that WriteDiagnosis lists for a finding.
const maxFindingKeys = 5

// WriteDiagnosis writes the findings of diagnosis to w, or its list of applications.
func WriteDiagnosis(w io.Writer, diagnosis *pb.Diagnosis) {
	if len(diagnosis.Applications) > 0 {
		writeApplications(w, diagnosis)
		return
	}
	state := formatSeconds(diagnosis.DurationSeconds)
	if !diagnosis.Complete {
		state += ", incomplete"
	}
	title := fmt.Sprintf("%s (%s), Spark %s", diagnosis.ApplicationName, diagnosis.ApplicationId, diagnosis.SparkVersion)
	fmt.Fprintf(w, "%s: %s, %s, %s\n", escapeText(title), formatQuantity(diagnosis.StageCount, "stage"), formatQuantity(diagnosis.TaskCount, "task"), state)
	if len(diagnosis.Findings) == 0 {
		fmt.Fprintf(w, "\n%s\n", escapeText(diagnosis.Summary))
	}
	for i, finding := range diagnosis.Findings {
		writeFinding(w, fmt.Sprintf("%d. %s", i+1, strings.ToUpper(formatEnum(finding.Cause, "CAUSE_"))), finding)
	}
	if omittedCount := int(diagnosis.FindingCount) - len(diagnosis.Findings); omittedCount > 0 {
		fmt.Fprintf(w, "\nand %s more; --top 0 shows all\n", formatCount(int64(omittedCount)))
	}
	for _, finding := range diagnosis.Unchecked {
		writeFinding(w, "NOT CHECKED", finding)
	}
}

func writeApplications(w io.Writer, diagnosis *pb.Diagnosis) {
	fmt.Fprintf(w, "%s\n\n", diagnosis.Summary)
	t := newTable("lllrl", "started", "name", "Spark", "size", "log")
	for _, application := range diagnosis.Applications {
		t.addRow(formatTime(application.StartTime), formatKeyValue(application.Name), escapeText(application.SparkVersion), formatBytes(application.Bytes), escapeText(application.Log))
	}
	t.writeTo(w)
}

func writeFinding(w io.Writer, heading string, finding *pb.StageFinding) {
	if finding.CallSite != "" {
		heading += ", from " + escapeText(finding.CallSite)
	}
	fmt.Fprintf(w, "\n%s\n", heading)
	writeWrappedText(w, "", "", finding.Summary)
	if len(finding.Details) > 0 {
		writeWrappedText(w, "", "", strings.Join(finding.Details, " "))
	}
	writeTasks(w, finding.Tasks)
	writeFindingKeys(w, finding)
	writeWarnings(w, slices.Concat(finding.Notes, finding.Advice.GetNotes(), finding.Advice.GetWarnings()))
	if advice := finding.Advice; advice != nil {
		fmt.Fprintln(w)
		writeWrappedText(w, "Fix: ", "", advice.Summary)
		if plan := advice.Plan; plan == nil || plan.Strategy != "plain" || plan.Repartition { // the user already has the plain join
			writePlan(w, advice)
		}
	} else if finding.Remedy != "" {
		fmt.Fprintln(w)
		writeWrappedText(w, "Fix: ", "", finding.Remedy)
	}
	writeSettings(w, finding.Settings)
	writeCode(w, "# PySpark", finding.RemedyCode)
	writeCode(w, "# To name the hot keys, run this where the tables can be read", finding.NextCommand)
	writeCode(w, "# To name the hot keys in PySpark", finding.NextPython)
}

// writeTasks writes a sparkline of the run times in tasks, which may be nil, and the metrics of its
// median and slowest task.
func writeTasks(w io.Writer, tasks *pb.TaskDistribution) {
	if len(tasks.GetSeconds()) == 0 {
		return
	}
	milliseconds := make([]int64, len(tasks.Seconds))
	for i, seconds := range tasks.Seconds {
		milliseconds[i] = max(int64(1000*seconds), 0)
	}
	count := formatQuantity(tasks.Count, "task")
	if tasks.Succeeded < tasks.Count {
		count = formatCount(int64(tasks.Succeeded)) + " of " + count + " succeeded"
	}
	fmt.Fprintf(w, "\n  %s  %s, by run time\n", formatSparkline(milliseconds, max(slices.Max(milliseconds), 1)), count)
	var spillHeading string
	if tasks.Slowest.SpilledBytes > 0 {
		spillHeading = "spilled"
	}
	t := newTable("lrrrr", "task", "time", "rows read", "bytes read", spillHeading)
	addTask := func(label string, task *pb.TaskMetrics) {
		var spilled string
		if spillHeading != "" {
			spilled = formatBytes(task.SpilledBytes)
		}
		t.addRow(label, formatSeconds(task.Seconds), formatCount(task.Rows), formatBytes(task.Bytes), spilled)
	}
	if tasks.Count > 1 {
		addTask("median", tasks.Median)
	}
	addTask("slowest", tasks.Slowest)
	t.writeTo(w)
}

func writeFindingKeys(w io.Writer, finding *pb.StageFinding) {
	t := newTable("lrrl", formatColumns(finding.KeyColumns), "rows", "share", "")
	addKey := func(label string, rows int64) {
		share := float64(rows) / float64(max(finding.Rows, 1))
		t.addRow(label, formatCount(rows), formatPercent(share), formatBar(share, barWidth))
	}
	nullRows := finding.NullRows
	for _, key := range finding.HotKeys[:min(len(finding.HotKeys), maxFindingKeys)] {
		if nullRows > key.Rows {
			addKey("NULL", nullRows)
			nullRows = 0
		}
		addKey(formatKey(key.Key), key.Rows)
	}
	if nullRows > 0 {
		addKey("NULL", nullRows)
	}
	if len(t.rows) > 1 {
		fmt.Fprintln(w)
		t.writeTo(w)
	}
	if finding.Filter != "" {
		writeWrappedText(w, "  where ", "    ", finding.Filter)
	}
}

// formatSeconds returns seconds as a duration, with three significant digits below a minute.
func formatSeconds(seconds float64) string {
	duration := time.Duration(seconds * float64(time.Second))
	if duration >= time.Minute {
		return duration.Round(time.Second).String()
	}
	return fmt.Sprintf("%.3gs", duration.Round(time.Millisecond).Seconds())
}
