package render

import (
	"fmt"
	"io"

	pb "github.com/unskew/unskew/proto/unskew/v1"
)

// WriteCompaction writes the registry file's size before and after compaction,
// reply.BytesBefore and reply.BytesAfter, to w.
func WriteCompaction(w io.Writer, reply *pb.CompactStoreResponse) {
	fmt.Fprintf(w, "Compacted from %s to %s.\n", formatBytes(reply.BytesBefore), formatBytes(reply.BytesAfter))
}

// WriteStoreReport writes the key count, revision count, byte size and Problems of report,
// the result of CheckStore or RestoreStore, to w.
func WriteStoreReport(w io.Writer, report *pb.StoreReport) {
	fmt.Fprintf(w, "%s and %s in %s.\n", formatQuantity(report.Keys, "key"), formatQuantity(report.Revisions, "revision"), formatBytes(report.Bytes))
	for _, problem := range report.Problems {
		fmt.Fprintln(w, "*", escapeText(problem))
	}
	if len(report.Problems) == 0 {
		fmt.Fprintln(w, "No corruption found.")
	}
}
