// Package eventlog reads the event logs of Spark 3, Spark 4 and Databricks as a stream.
//
//	logs := eventlog.FindLogs(files)
//	application, err := logs[0].Read(ctx, func(stage *eventlog.Stage) { ... })
//
// Read passes each stage to its callback as soon as the stage's last task has ended, and then
// discards it, so memory use depends on the stages that run at once and not on the log's length.
//
// A log's settings, plans, job descriptions and error messages can contain secrets. This package
// keeps only the settings that package spark models, and its errors never quote a log.
package eventlog

import (
	"time"
	"unique"

	"github.com/unskew/unskew/spark/physical"
)

// Application contains the identity and the totals of one event log.
type Application struct {
	ID, Name, SparkVersion string
	Start                  time.Time
	// Duration is the time from Start to the last event that has a timestamp.
	Duration time.Duration
	// IsComplete is true if the log has its end event, and all of it could be read.
	IsComplete bool
	// TaskCount counts task attempts, and StageCount counts distinct stage IDs.
	TaskCount, StageCount, ExecutionCount int
	// Unfinished lists the SQL executions that have no end event, by ascending ID.
	Unfinished []*Execution
	// Notes contains one sentence for each part of the log that could not be read.
	Notes []string
}

// Execution is one run of a SQL query or DataFrame action.
type Execution struct {
	ID int64
	// Settings maps the name of each modeled setting that the execution has to its value.
	Settings map[string]string
	// TimeZone is the name of the session's time zone, or empty if the log lacks it.
	TimeZone string
	// Totals maps the ID of each SQL metric of the finished stages to its value.
	Totals map[int64]int64

	// planEvent is the last event with a plan, and plan is its parsed form or nil.
	planEvent []byte
	plan      *physical.Operator
}

// Stage is one attempt of a stage, with its tasks. Times are milliseconds since the Unix epoch.
type Stage struct {
	ID int
	// CallSite is the method and source line that started the job, or empty if it is unknown.
	CallSite string
	// Execution is nil for a stage that is not part of a SQL execution.
	Execution *Execution
	// TaskCount is the number of partitions, and SlotCount is the largest number of executor cores
	// that the application had until the stage ended.
	TaskCount, SlotCount int
	// Tasks has one element for each partition that started, by ascending Task.Index.
	Tasks []Task
	// Metrics maps the ID of each SQL metric that the stage's tasks updated to its total.
	Metrics map[int64]int64

	// longest and largest contain the events of the successful tasks with the most run time and
	// with the most input.
	longest, largest taskEvent
	running          map[int64]Task
	hasEnded         bool
}

// TaskState is the outcome of a task.
type TaskState uint8

// Values of TaskState, in the order in which the attempts of one task take precedence.
const (
	Killed TaskState = iota
	Failed
	OutOfMemory
	Running
	Succeeded
)

// Task contains the metrics of one partition of a stage. It combines the partition's attempts,
// except for speculative duplicates. Times are in milliseconds.
type Task struct {
	// Launch is the start of the first attempt, and Finish is the end of the last. For a Running
	// task, Finish is the time of the log's last event.
	Launch, Finish int64
	// RunTime is the total over all attempts.
	RunTime, GCTime int64
	// ShuffleRows and ShuffleBytes were read from shuffles, and FileRows and FileBytes from sources.
	ShuffleRows, ShuffleBytes, FileRows, FileBytes int64
	SpilledBytes                                   int64 // on disk
	// Host is the name of the last attempt's host.
	Host  unique.Handle[string]
	Index int32
	State TaskState
	// HasRunOutOfMemory is true if any attempt ended in the state OutOfMemory.
	HasRunOutOfMemory bool

	isSpeculative bool
}

// SumRows returns the number of rows that t read from shuffles and sources.
func (t *Task) SumRows() int64 { return t.ShuffleRows + t.FileRows }

// SumBytes returns the number of bytes that t read from shuffles and sources.
func (t *Task) SumBytes() int64 { return t.ShuffleBytes + t.FileBytes }
