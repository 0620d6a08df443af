package render

import (
	"cmp"
	"fmt"
	"io"
	"strconv"

	pb "github.com/unskew/unskew/proto/unskew/v1"
)

// WriteProfileList writes a table to w with the table name, key columns, row count, distinct
// key count, NULL fraction, revision, age and TopShare of each of profiles.
func WriteProfileList(w io.Writer, profiles []*pb.Profile) {
	if len(profiles) == 0 {
		fmt.Fprintln(w, "Nothing has been profiled. Start with `unskew profile SOURCE`.")
		return
	}
	t := newTable("llrrrrlrll", "table", "key", "rows", "distinct", "NULL", "revision", "read", "top key", "", "")
	for _, p := range profiles {
		state := ""
		if p.Schedule.GetLastError() != nil {
			state = "schedule " + escapeText(p.Schedule.Name) + " is failing"
		} else if p.Obsolete {
			state = "obsolete"
		}
		t.addRow(escapeText(p.Table), formatColumns(p.KeyColumns), formatCount(p.Rows), formatDistinctCount(p.DistinctKeys, p.Exact), formatPercent(p.NullFraction),
			strconv.FormatUint(p.Revision, 10), formatAge(p.Age.AsDuration()), formatPercent(p.TopShare), formatBar(p.TopShare, barWidth/2), state)
	}
	t.writeTo(w)
}

// WriteRevisions writes a table to w with the number, creation time, row count, distinct key
// count, NULL fraction and most frequent key of each of revisions.
func WriteRevisions(w io.Writer, revisions []*pb.Profile) {
	t := newTable("rlrrrlrl", "revision", "stored", "rows", "distinct", "NULL", "largest key", "share", "")
	for _, p := range revisions {
		t.addRow(strconv.FormatUint(p.Revision, 10), formatTime(p.CreateTime), formatCount(p.Rows), formatDistinctCount(p.DistinctKeys, p.Exact), formatPercent(p.NullFraction),
			formatLargestKey(p), formatPercent(p.TopShare), formatBar(p.TopShare, barWidth/2))
	}
	t.writeTo(w)
}

// WriteDiff writes the row counts and NULL fractions of diff.From and diff.To to w, followed
// by a table of diff.Changes with each hot key's row share in both revisions.
func WriteDiff(w io.Writer, diff *pb.DiffRevisionsResponse) {
	from, to := diff.From, diff.To
	fmt.Fprintf(w, "%s, key %s: revision %d to %d\n", escapeText(to.Table), formatColumns(to.KeyColumns), from.Revision, to.Revision)
	fmt.Fprintf(w, "rows %s to %s, NULL %s to %s\n\n", formatCount(from.Rows), formatCount(to.Rows), formatPercent(from.NullFraction), formatPercent(to.NullFraction))
	if len(diff.Changes) == 0 {
		fmt.Fprintln(w, "No hot key changed by more than its error bounds.")
		return
	}
	formatShare := func(key *pb.HotKey) string {
		if key == nil {
			return "not hot"
		}
		return formatPercent(key.Share)
	}
	t := newTable("llrr", formatColumns(to.KeyColumns), "change", "before", "after")
	for _, c := range diff.Changes {
		t.addRow(formatKey(c.Key), formatEnum(c.Kind, "CHANGE_KIND_"), formatShare(c.From), formatShare(c.To))
	}
	t.writeTo(w)
}

// WriteParts writes a table to w with the name, row count and creation time of each of
// reply.Parts.
func WriteParts(w io.Writer, reply *pb.GetProfileResponse) {
	t := newTable("lrll", "part", "rows", "stored", "")
	for _, part := range reply.Parts {
		compacted := ""
		if part.Folded > 0 {
			compacted = formatQuantity(part.Folded, "part") + " compacted into one"
		}
		t.addRow(cmp.Or(escapeText(part.Name), "(default)"), formatCount(part.Rows), formatTime(part.CreateTime), compacted)
	}
	t.writeTo(w)
}

// WriteDeletedTable writes the deleted key count reply.Keys and reply.Notes to w. name is
// the name of the deleted table.
func WriteDeletedTable(w io.Writer, name string, reply *pb.DeleteTableResponse) {
	fmt.Fprintf(w, "Deleted %s of %s.\n", formatQuantity(reply.Keys, "key"), escapeText(name))
	for _, note := range reply.Notes {
		fmt.Fprintln(w, escapeText(note))
	}
}
