// Package spark models the parts of Spark 4 that decide how a join's rows are distributed:
// its settings, its Murmur3 partition hash, the size of a row, the input splits of a
// table, and the skew-join rule of adaptive query execution (AQE). The model's inputs are
// statistics; it does no I/O. Package spark/connect communicates with a running cluster.
//
//	settings, err := spark.ParseSettings(conf)
//	...
//	index := spark.ComputePartition(spark.HashJoinKey(key, types, false), settings.ShufflePartitions)
//	side := spark.JoinSide{Table: table, Partitions: partitions, Splittable: true}
//	prediction := side.PredictSplit(settings, partitions[index])
//
// A RowSample must not be used concurrently, and Settings.Apply modifies its receiver. The
// remaining functions and methods are safe for concurrent use.
package spark
