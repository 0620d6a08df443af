// Package sparksql profiles a key on a Spark cluster, without transferring the table's rows.
// It uses plain SQL, with no UDF, jar or RDD, and the profile has the same error bounds as the
// result of profiler.ProfileTable.
//
//	table, err := sparksql.OpenTable(ctx, sparksql.Querier(session.Query), "`orders`", origin, keyColumns)
//	...
//	profile, err := table.Profile(ctx, profiler.Key{Columns: keyColumns})
//
// Profile first samples the leading rows (row_sample.go) and classifies the key's distribution
// (distribution.go). The class selects one of three counting methods:
//
//	few keys     exact_count.go        one scan; returns every key
//	flat tail    bucket_histogram.go   two scans; shuffles only the rows of
//	             and bucket_filter.go  the hash buckets that have a key to list
//	long tail    as for a flat tail, if isScanCheap (scan_cost.go) returns true
//	otherwise    aggregated_counts.go  one scan and a shuffle of every distinct key
//
// The exact count falls back to aggregated counts if its result exceeds a limit, and the
// bucket filter does so if its two scans are inconsistent. Each file contains a query builder
// and the parser of that query's result.
//
// Concurrent calls to Table.Profile are safe only if the Session is safe for concurrent use.
package sparksql
