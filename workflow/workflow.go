// Package workflow implements unskew's use cases with plain Go types. It connects the registry,
// the sources, the profiler, the advisor and the join engines, and does not depend on gRPC.
//
//	w := workflow.New(workflow.Config{Registry: reg})
//	caller := new(access.Caller)
//	result, err := w.ProfileSource(ctx, caller, workflow.ProfileRequest{
//		Location: "orders.parquet",
//		Keys:     workflow.KeySet{Keys: [][]string{{"customer_id"}}},
//	}, workflow.NoJob{})
//
// The main entry points are:
//
//	ProfileSource, ProfileStream, ProfileFrame   count keys and publish revisions
//	ResolveInput                                 find a table's stored profile and its rows
//	AdviseJoin, AdviseGrouping                   choose a plan and generate its code
//	RunJoin                                      run a plan, verify it and publish its output
//	DiagnoseApplication                          find the slow stages in an event log, and advise on them
//
// Each method enforces the limits of its access.Caller. A Workflow is safe for
// concurrent use.
package workflow

import (
	"golang.org/x/sync/semaphore"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/profiler"
	"github.com/unskew/unskew/registry"
	"github.com/unskew/unskew/workflow/cluster"
)

// maxConcurrentScans is the maximum number of concurrent source scans for advice. Each scan
// uses every core, so a higher limit would only increase memory use.
const maxConcurrentScans = 4

// Config contains the registry, Spark cluster and metrics callback that New passes to a
// Workflow.
type Config struct {
	Registry *registry.Registry
	// Cluster is nil if there is no Spark cluster.
	Cluster *cluster.Cluster
	// OnRowsProfiled, if set, is called with the row count of each completed profile scan.
	OnRowsProfiled func(rowCount int64)
}

// Workflow implements the profiling, advice and join operations on one registry.
type Workflow struct {
	registry       *registry.Registry
	cluster        *cluster.Cluster
	onRowsProfiled func(rowCount int64)

	scanSemaphore *semaphore.Weighted
	// duckDBSemaphore limits DuckDB to one concurrent join, because each join uses every CPU
	// core and most of the system memory.
	duckDBSemaphore *semaphore.Weighted
}

// New returns a Workflow that uses the dependencies in config. The caller must close
// config.Registry after the last use of the Workflow.
func New(config Config) *Workflow {
	return &Workflow{
		registry:        config.Registry,
		cluster:         config.Cluster,
		onRowsProfiled:  config.OnRowsProfiled,
		scanSemaphore:   semaphore.NewWeighted(maxConcurrentScans),
		duckDBSemaphore: semaphore.NewWeighted(1),
	}
}

var sparkEngineOption = option.Engine.With("spark")

// checkCluster returns an error if onSpark is set and there is no cluster.
func (w *Workflow) checkCluster(onSpark bool) error {
	if onSpark && w.cluster == nil {
		return errcode.Invalid.Errorf("%s requires a Spark Connect address: pass %s, or with %s pass it to the server",
			sparkEngineOption, option.Spark.With("sc://HOST:PORT"), option.Server)
	}
	return nil
}

// recordProfiledRows calls Config.OnRowsProfiled, if it is set, with the row count of
// result.Profiles[0].
func (w *Workflow) recordProfiledRows(result *profiler.Result) {
	if w.onRowsProfiled != nil && len(result.Profiles) > 0 {
		w.onRowsProfiled(result.Profiles[0].Summary.RowCount())
	}
}
