package stats

// Finding is the stored form of a diagnostic about a table's key text, file layout or
// partitioning. wording.ListFindings creates findings.
type Finding struct {
	// Code is one of the codes that docs/sources.md lists.
	Code    string `json:"code"`
	Message string `json:"message"`
	// Fix is Spark SQL that addresses the finding, or "" if there is none.
	Fix string `json:"fix,omitempty"`
}
