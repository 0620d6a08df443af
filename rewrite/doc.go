// Package rewrite translates a plan.Plan into code that runs it: one SQL query for Spark
// or DuckDB, a list of DataFrame steps, or a PySpark script. It also generates the
// expressions that salt a join in the caller's own statement, the queries that verify a
// join's result, and the skew-tolerant forms of a group-by, window or write.
//
//	tables := [2]rewrite.Table{
//		{Relation: "`orders`", Columns: orderColumns},
//		{Relation: "`customers`", Columns: customerColumns},
//	}
//	sql := rewrite.GenerateSQL(sqlgen.Spark, joinPlan, tables)
//	steps := rewrite.GenerateFrameSteps(joinPlan, tables, rewrite.FrameOptions{})
//	script := rewrite.GeneratePySpark(steps, [2]rewrite.ScriptInput{})
//
// Every output is rendered from one intermediate representation (see program), so all
// outputs compute the same rows. The files in testdata show the output for each strategy.
//
// Column names and key values are always quoted. Table.Relation is inserted verbatim, so
// the caller must quote it. The functions do no I/O and are safe for concurrent use.
package rewrite
