package render

import (
	"fmt"
	"io"
	"slices"
	"time"

	pb "github.com/unskew/unskew/proto/unskew/v1"
)

// WriteJoinReport writes the row count, checksum and per-key salt distribution in report to w.
func WriteJoinReport(w io.Writer, report *pb.JoinReport) {
	fmt.Fprintf(w, "Verified: %s contains the plain join's %s.\n", escapeText(report.Out), formatQuantity(report.Rows, "row"))
	fmt.Fprintf(w, "Checksum %s; joined in %v and verified in %v, on %s.\n\n", report.Checksum,
		report.JoinTime.AsDuration().Round(time.Millisecond), report.VerifyTime.AsDuration().Round(time.Millisecond), report.Engine)
	writeWrappedText(w, "Plan: ", "", report.Advice.PlanSummary)
	if len(report.Spread) > 0 {
		t := newTable("llrrrrl", "salted key", "side", "rows", "salts used", "fullest salt", "of its rows", "")
		for _, key := range report.Spread[:min(len(report.Spread), maxListedKeys)] {
			share := float64(key.LargestSaltRows) / float64(key.Rows)
			t.addRow(formatKey(key.Key), key.Side, formatCount(key.Rows), fmt.Sprintf("%d of %d", key.SaltsUsed, key.Salts),
				formatCount(key.LargestSaltRows), formatPercent(share), formatBar(share, barWidth/2))
		}
		fmt.Fprintln(w)
		t.writeTo(w)
	}
	if omittedCount := len(report.Spread) - maxListedKeys; omittedCount > 0 {
		fmt.Fprintf(w, "  and %s more; --json has all\n", formatCount(int64(omittedCount)))
	}
	writeWarnings(w, slices.Concat(report.Advice.Warnings, report.Warnings))
}
