package diagnosis

import (
	"cmp"
	"slices"
	"time"

	"github.com/unskew/unskew/spark/eventlog"
)

// bucketCount is the maximum length of TaskStats.SortedTimes.
const bucketCount = 50

// TaskStats summarizes the tasks of one stage.
type TaskStats struct {
	// Count is the number of partitions. Some may not have started.
	Count, SucceededCount, OutOfMemoryCount int
	// SlowCount is the number of tasks that ran for at least half as long as the longest.
	SlowCount int
	SlotCount int
	// Elapsed is the time from the first launch to the last finish.
	Elapsed time.Duration
	// Slowest is the task with the most run time, unless another task ran out of memory. Median has
	// the median of each metric over the other successful tasks.
	Slowest, Median eventlog.Task
	// SortedTimes contains the tasks' run times in ascending order. If there are more than
	// bucketCount tasks, each element is the maximum of an equal share of them.
	SortedTimes []time.Duration
	// SlowHost is the host of every slow task, if the stage ran on others too and it had several of them.
	SlowHost string
	// ReadBytes and SpilledBytes are totals, and SpillingCount counts the tasks that spilled.
	ReadBytes, SpilledBytes int64
	SpillingCount           int
}

func toDuration(milliseconds int64) time.Duration {
	return time.Duration(milliseconds) * time.Millisecond
}

// summarizeTasks returns the TaskStats of stage, which must have a task.
func summarizeTasks(stage *eventlog.Stage) *TaskStats {
	stats := &TaskStats{Count: max(stage.TaskCount, len(stage.Tasks)), SlotCount: stage.SlotCount, Elapsed: measureElapsedTime(stage)}
	stats.Slowest = slices.MaxFunc(stage.Tasks, func(a, b eventlog.Task) int {
		return cmp.Or(cmp.Compare(countIf(a.State == eventlog.OutOfMemory), countIf(b.State == eventlog.OutOfMemory)), cmp.Compare(a.RunTime, b.RunTime))
	})
	times := make([]int64, len(stage.Tasks))
	isSlowHostShared, hasOtherHost := true, false
	for i := range stage.Tasks {
		task := &stage.Tasks[i]
		times[i] = task.RunTime
		stats.SucceededCount += countIf(task.State == eventlog.Succeeded)
		stats.OutOfMemoryCount += countIf(task.HasRunOutOfMemory)
		stats.SpillingCount += countIf(task.SpilledBytes > 0)
		stats.ReadBytes += task.SumBytes()
		stats.SpilledBytes += task.SpilledBytes
		isSlow, isOtherHost := 2*task.RunTime >= stats.Slowest.RunTime, task.Host != stats.Slowest.Host
		stats.SlowCount += countIf(isSlow)
		isSlowHostShared = isSlowHostShared && (!isSlow || !isOtherHost)
		hasOtherHost = hasOtherHost || isOtherHost
	}
	if isSlowHostShared && hasOtherHost && stats.SlowCount > 1 && stats.Slowest.Host != (eventlog.Task{}).Host {
		stats.SlowHost = stats.Slowest.Host.Value()
	}
	slices.Sort(times)
	for bucket, count := 0, min(len(times), bucketCount); bucket < count; bucket++ {
		stats.SortedTimes = append(stats.SortedTimes, toDuration(times[(bucket+1)*len(times)/count-1]))
	}
	computeMedian := func(getMetric func(*eventlog.Task) int64) int64 {
		values := times[:0]
		for i := range stage.Tasks {
			if task := &stage.Tasks[i]; task.State == eventlog.Succeeded && task.Index != stats.Slowest.Index {
				values = append(values, getMetric(task))
			}
		}
		if len(values) == 0 {
			return 0
		}
		slices.Sort(values)
		return values[len(values)/2]
	}
	stats.Median = eventlog.Task{
		RunTime:      computeMedian(func(t *eventlog.Task) int64 { return t.RunTime }),
		ShuffleRows:  computeMedian(func(t *eventlog.Task) int64 { return t.ShuffleRows }),
		ShuffleBytes: computeMedian(func(t *eventlog.Task) int64 { return t.ShuffleBytes }),
		FileRows:     computeMedian(func(t *eventlog.Task) int64 { return t.FileRows }),
		FileBytes:    computeMedian(func(t *eventlog.Task) int64 { return t.FileBytes }),
		SpilledBytes: computeMedian(func(t *eventlog.Task) int64 { return t.SpilledBytes }),
	}
	return stats
}

// measureElapsedTime returns the time from the first launch to the last finish of the tasks of stage,
// which must have one.
func measureElapsedTime(stage *eventlog.Stage) time.Duration {
	start, end := stage.Tasks[0].Launch, stage.Tasks[0].Finish
	for i := range stage.Tasks {
		start, end = min(start, stage.Tasks[i].Launch), max(end, stage.Tasks[i].Finish)
	}
	return toDuration(end - start)
}

func countIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// estimateTailTime returns the time that stage would save if the work that remained when its last
// task started were spread over all its task slots, in tasks of at least medianTime.
func estimateTailTime(stage *eventlog.Stage, medianTime int64) time.Duration {
	lastLaunch := slices.MaxFunc(stage.Tasks, func(a, b eventlog.Task) int { return cmp.Compare(a.Launch, b.Launch) }).Launch
	var tail, remainingWork int64
	for i := range stage.Tasks {
		remaining := max(stage.Tasks[i].Finish-lastLaunch, 0)
		tail = max(tail, remaining)
		remainingWork += remaining
	}
	return toDuration(max(tail-max(remainingWork/int64(stage.SlotCount), medianTime), 0))
}
