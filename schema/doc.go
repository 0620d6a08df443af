// Package schema defines types, values, columns and batches with Spark's semantics,
// and resolves column names. It does no I/O.
//
//   - Type is the type of a key column, and Value is one value as canonical text.
//   - Column is a column, or a struct's field, that a key can refer to.
//   - Batch and Vector store rows in columnar form.
//   - Field is a type tree, nested types included. A table and each of its files are a
//     Field of shape Struct. A table's Field comes from its log (ParseSparkJSON) or from
//     its files (MergeFields), and LocateField finds one of its fields in a file.
//   - IndexName, MatchName and FindColumns resolve names, ignoring case as Spark does.
//
// For example:
//
//	price, err := schema.ParseType("decimal(10,2)")
//	text, err := schema.CanonicalizeText(price, "12.5")           // "12.50"
//	index := schema.IndexName([]string{"id", "Name"}, "name") // 1
//
// A Vector is not safe for concurrent modification.
package schema
