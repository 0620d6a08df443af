package sparksql

import "context"

const (
	planIndent     = `[ :+-]*(?:\*\(\d+\) )?`
	cheapOperators = `AdaptiveSparkPlan|Project|Filter|Union|ColumnarToRow|FileScan parquet|FileScan orc`
)

// cheapPlanPattern matches a physical plan that reads a cache, or reads columnar files
// through only filters and projections. It must be valid in both Go and Python, because
// the Python client evaluates it.
const cheapPlanPattern = `^== Physical Plan ==\n(?:` + planIndent + `(?:` + cheapOperators + `)\b.*\n)*` +
	`(?:\n*$|` + planIndent + `(?:InMemoryTableScan|Scan In-memory table)\b)`

// isScanCheap reports whether the physical plan that reads the key columns matches
// cheapPlanPattern, in which case the bucket filter is used for a longTail distribution.
func (s *keyScan) isScanCheap(ctx context.Context) (bool, error) {
	return s.session.MatchQueryResult(ctx, "EXPLAIN "+s.key.selectKeys(), cheapPlanPattern)
}
