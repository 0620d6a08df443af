// Package connectpb is the generated client of the Spark Connect subset in
// spark_connect.proto. Run tools/generate after changing that file.
package connectpb
