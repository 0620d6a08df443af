package render

import (
	"fmt"
	"io"
	"slices"
	"strings"

	pb "github.com/unskew/unskew/proto/unskew/v1"
)

// DefaultHotKeyLimit is the default limit argument of WriteProfile and WriteProfiles: the
// maximum number of hot keys listed per profile.
const DefaultHotKeyLimit = 20

// WriteProfile writes the revision and the row, distinct key and NULL counts of p to w,
// followed by the first limit of p.HotKeys. A limit of 0 lists every hot key.
func WriteProfile(w io.Writer, p *pb.Profile, limit uint) {
	state := "not stored"
	if p.Revision > 0 {
		state = fmt.Sprintf("revision %d, read %s", p.Revision, formatAge(p.Age.AsDuration()))
	}
	if p.Obsolete {
		state += ", obsolete (the table has since been profiled from another source)"
	}
	if p.Parts > 1 {
		state += ", " + formatQuantity(p.Parts, "part")
	}
	fmt.Fprintf(w, "%s, key %s (%s): %s\n", escapeText(p.Table), formatColumns(p.KeyColumns), strings.Join(p.KeyTypes, ", "), state)
	fmt.Fprintf(w, "%s, %s distinct, %s NULL (%s)\n\n", formatQuantity(p.Rows, "row"), formatDistinctCount(p.DistinctKeys, p.Exact), formatCount(p.NullRows), formatPercent(p.NullFraction))
	if len(p.HotKeys) == 0 {
		fmt.Fprintf(w, "No key repeats and holds %s of the rows.\n", formatPercent(p.MinShare))
		return
	}

	listed := p.HotKeys
	if limit > 0 && limit < uint(len(listed)) {
		listed = listed[:limit]
	}
	t := newTable("lrlrl", formatColumns(p.KeyColumns), "rows", "", "share", "")
	for _, key := range listed {
		margin := ""
		if key.MinRows < key.MaxRows {
			margin = "±" + formatCount(max(key.Rows-key.MinRows, key.MaxRows-key.Rows))
		}
		t.addRow(formatKey(key.Key), formatCount(key.Rows), margin, formatPercent(key.Share), formatBar(key.Share, barWidth))
	}
	t.writeTo(w)
	if omittedCount := len(p.HotKeys) - len(listed); omittedCount > 0 {
		fmt.Fprintf(w, "  and %s more; --top 0 shows all\n", formatCount(int64(omittedCount)))
	}
}

// WriteProfiles writes each of profiles to w, with its findings and at most limit hot keys (0
// for no limit). A finding that several profiles share is written once.
func WriteProfiles(w io.Writer, profiles []*pb.Profile, limit uint) {
	var written []*pb.Finding
	for i, p := range profiles {
		if i > 0 {
			fmt.Fprintln(w)
		}
		WriteProfile(w, p, limit)
		writeFindings(w, slices.DeleteFunc(slices.Clone(p.Findings), func(f *pb.Finding) bool { return hasFinding(written, f) }))
		written = append(written, p.Findings...)
	}
}

func hasFinding(findings []*pb.Finding, f *pb.Finding) bool {
	return slices.ContainsFunc(findings, func(other *pb.Finding) bool { return other.Message == f.Message })
}

func writeFindings(w io.Writer, findings []*pb.Finding) {
	if len(findings) > 0 {
		fmt.Fprintln(w)
	}
	for _, f := range findings {
		fmt.Fprintln(w, "*", escapeText(f.Message))
		if f.Fix != "" {
			fmt.Fprintln(w, " ", strings.ReplaceAll(EscapeLines(f.Fix), "\n", "\n  "))
		}
	}
}

// WriteRanking writes a table to w with one row for each of profiles, which must be non-empty,
// sorted by descending skew, and single-column profiles of one table.
func WriteRanking(w io.Writer, profiles []*pb.Profile) {
	mostSkewed := profiles[0]
	fmt.Fprintf(w, "%s: %s, most skewed column first\n\n", escapeText(mostSkewed.Table), formatQuantity(mostSkewed.Rows, "row"))
	t := newTable("llrrlrl", "column", "type", "distinct", "NULL", "largest key", "share", "")
	for _, p := range profiles {
		t.addRow(formatColumns(p.KeyColumns), p.KeyTypes[0], formatDistinctCount(p.DistinctKeys, p.Exact), formatPercent(p.NullFraction), formatLargestKey(p), formatPercent(p.TopShare), formatBar(p.TopShare, barWidth))
	}
	t.writeTo(w)
	// Write only the findings that occur in every profile, because they describe the table
	// instead of one column.
	writeFindings(w, slices.DeleteFunc(slices.Clone(mostSkewed.Findings), func(f *pb.Finding) bool {
		return slices.ContainsFunc(profiles, func(p *pb.Profile) bool { return !hasFinding(p.Findings, f) })
	}))
	if mostSkewed.Revision > 0 {
		fmt.Fprintf(w, "\nFor one column's hot keys: unskew hot %s --key %s\n", quoteShellWord(mostSkewed.Table), quoteShellWord(mostSkewed.KeyColumns[0]))
	}
}

func formatLargestKey(p *pb.Profile) string {
	if len(p.HotKeys) == 0 {
		return "-"
	}
	return formatKey(p.HotKeys[0].Key)
}
