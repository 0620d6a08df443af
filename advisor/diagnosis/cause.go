package diagnosis

import (
	"sync"
	"time"

	"github.com/unskew/unskew/advisor"
	"github.com/unskew/unskew/spark"
	"github.com/unskew/unskew/spark/eventlog"
	"github.com/unskew/unskew/spark/physical"
)

// These empirical constants separate the causes. Each ratio compares the slowest task with the
// median of the other tasks. Lower values would report more stages whose fix saves little.
const (
	// A task is skewed if it reads skewDataRatio times the rows or bytes, and runs skewTimeRatio
	// times as long. It must also read minSkewRows rows or minSkewBytes bytes.
	skewDataRatio = 3
	skewTimeRatio = 2
	minSkewRows   = 100
	minSkewBytes  = 1 << 20
	// A task with no more data is a straggler if it runs stragglerTimeRatio times as long.
	stragglerTimeRatio = 4
	// minExplosionRows is the output of one task's join below which no explosion is reported.
	minExplosionRows = 50_000
	// A stage spills evenly if spillingShare of its tasks spill, at least spilledShare of what it reads.
	spillingShare = 0.75
	spilledShare  = 0.25
)

// stageAnalysis contains one stage, and the part of the plan that it runs.
type stageAnalysis struct {
	*eventlog.Stage
	tasks       *TaskStats
	minDuration time.Duration

	// listOperators sets the remaining fields. taskMetrics contains the SQL metrics of tasks.Slowest,
	// or is nil if it did not succeed.
	locateOnce  sync.Once
	operators   []*physical.Operator
	taskMetrics map[int64]int64
}

// classifyCause returns the cause of the stage's slowness, and the time that a fix would recover.
// isSlow is false for a healthy stage.
func (s *stageAnalysis) classifyCause() (cause Cause, recoverable time.Duration, isSlow bool) {
	tasks, slowest, median := s.tasks, &s.tasks.Slowest, &s.tasks.Median
	tail := estimateTailTime(s.Stage, median.RunTime)
	skewCause := KeySkew
	if slowest.FileBytes > slowest.ShuffleBytes || slowest.State == eventlog.OutOfMemory && slowest.SumBytes() == 0 && !s.readsShuffle() {
		skewCause = InputSkew
	}
	isLong := toDuration(slowest.RunTime) >= s.minDuration
	isUneven := isLong && slowest.RunTime >= skewTimeRatio*median.RunTime && (tasks.SlowCount <= tasks.Count/2 || tasks.Count == 1)
	hasMoreData := (slowest.SumRows() >= max(skewDataRatio*median.SumRows(), minSkewRows)) || slowest.SumBytes() >= max(skewDataRatio*median.SumBytes(), minSkewBytes)

	switch _, joinedRows := s.findExplodingJoin(); {
	case slowest.State == eventlog.OutOfMemory && tasks.OutOfMemoryCount > max(tasks.SucceededCount, 2):
		return Spill, tasks.Elapsed, true
	case slowest.State == eventlog.OutOfMemory:
		return skewCause, tasks.Elapsed, true // the stage failed, so all its time was lost
	case joinedRows > 0 && tasks.Elapsed >= s.minDuration:
		return Explosion, scaleDuration(tasks.Elapsed, 1-float64(slowest.SumRows())/float64(joinedRows)), true
	case tasks.Count == 1:
		return KeySkew, scaleDuration(tasks.Elapsed, 1-1/float64(s.SlotCount)), isLong && slowest.ShuffleRows > 0 && s.isSerialShuffle()
	case isUneven && hasMoreData && tasks.SucceededCount > countIf(slowest.State == eventlog.Succeeded):
		return skewCause, tail, true
	case tasks.Elapsed >= s.minDuration && s.spillsEvenly():
		// The estimate assumes that a byte costs the same time to spill as to process, and that
		// spilling takes at most half of a stage.
		return Spill, scaleDuration(tasks.Elapsed, min(float64(tasks.SpilledBytes)/float64(tasks.SpilledBytes+2*tasks.ReadBytes), 0.5)), true
	case slowest.State != eventlog.Succeeded:
		return Unconfirmed, tail, isLong && slowest.State != eventlog.Failed && slowest.RunTime >= stragglerTimeRatio*median.RunTime
	}
	return Straggler, tail, isUneven && slowest.RunTime >= stragglerTimeRatio*median.RunTime && tail >= s.minDuration/2
}

func scaleDuration(duration time.Duration, factor float64) time.Duration {
	return time.Duration(float64(duration) * factor)
}

func (s *stageAnalysis) readsShuffle() bool {
	return s.tasks.Median.ShuffleBytes > 0 || s.findHeaviestShuffle() != nil
}

func (s *stageAnalysis) spillsEvenly() bool {
	return s.tasks.SpillingCount > 0 && float64(s.tasks.SpillingCount) >= spillingShare*float64(len(s.Tasks)) &&
		float64(s.tasks.SpilledBytes) >= spilledShare*float64(s.tasks.ReadBytes)
}

// isSerialShuffle reports whether the stage's only task reads a shuffle that should be parallel:
// that of a window with no key, or one that AQE cannot have merged because it is too large.
func (s *stageAnalysis) isSerialShuffle() bool {
	shuffle := s.findHeaviestShuffle()
	if shuffle == nil {
		return false
	}
	if _, partitionCount := shuffle.ParsePartitioning(); partitionCount == 1 {
		consumer, _ := shuffle.FindConsumer()
		return consumer != nil && consumer.Role == physical.RoleWindow && s.tasks.Slowest.ShuffleRows >= minSkewRows
	}
	settings, _ := spark.ParseSettings(s.Execution.Settings)
	return float64(s.tasks.Slowest.ShuffleBytes) > 2*settings.AdvisorySize
}

// findExplodingJoin returns the first join whose output in the slowest task exceeds the limit for an
// explosion, and its row count. It returns nil unless the stage's last join also exceeds that limit,
// because a many-to-many join that later joins filter is how a planner orders a star join.
func (s *stageAnalysis) findExplodingJoin() (join *physical.Operator, joinedRows int64) {
	limit := max(advisor.ExplosionFactor*s.tasks.Slowest.SumRows(), minExplosionRows)
	if s.GetMaxOutputRows(&s.tasks.Slowest) <= limit {
		return nil, 0
	}
	for _, operator := range s.listOperators() {
		if operator.Role != physical.RoleJoin {
			continue
		}
		rows := operator.GetMetric(physical.OutputRows, s.taskMetrics)
		if rows <= limit || s.tasks.Slowest.SumRows() == 0 {
			break
		}
		join, joinedRows = operator, rows
	}
	return join, joinedRows
}

// findHeaviestShuffle returns the shuffle from which the slowest task read the most, or nil if the
// stage reads none. If that task has no metrics, it returns the shuffle with the most unread rows.
func (s *stageAnalysis) findHeaviestShuffle() (heaviest *physical.Operator) {
	var maxLoad int64
	for _, operator := range s.listOperators() {
		load := sumBytesRead(operator, s.taskMetrics)
		if s.taskMetrics == nil {
			load = operator.GetMetric(physical.RowsWritten, s.Execution.Totals) - operator.GetMetric(physical.RowsRead, s.Metrics)
		}
		if operator.Role == physical.RoleShuffle && (heaviest == nil || load > maxLoad) {
			heaviest, maxLoad = operator, load
		}
	}
	return heaviest
}

func sumBytesRead(shuffle *physical.Operator, metrics map[int64]int64) int64 {
	return shuffle.GetMetric(physical.LocalBytes, metrics) + shuffle.GetMetric(physical.RemoteBytes, metrics)
}

// findLargestScan returns the scan that produced the most rows in the slowest task, or nil.
func (s *stageAnalysis) findLargestScan() (largest *physical.Operator) {
	for _, operator := range s.listOperators() {
		isLarger := largest == nil || operator.GetMetric(physical.OutputRows, s.taskMetrics) > largest.GetMetric(physical.OutputRows, s.taskMetrics)
		if operator.Role == physical.RoleScan && isLarger {
			largest = operator
		}
	}
	return largest
}
