// Package logtest builds Spark event logs for tests, for the cases that local Spark cannot stage.
//
//	log := logtest.New().StartQuery(logtest.JoinPlan("file:/data")).RunStage(1, tasks...).End()
//	application, err := log.Open().Read(ctx, onStage)
package logtest

import (
	"cmp"
	"encoding/json/v2"
	"fmt"
	"io"
	"strings"

	"github.com/unskew/unskew/spark/eventlog"
)

// Builder accumulates the events of one application, which has one executor of 8 cores.
type Builder struct {
	strings.Builder
	taskCount int
}

// Node is one operator of a plan. Its name is Text up to the first space, unless Name is set.
type Node struct {
	Name, Text string
	Metadata   map[string]string
	// Metrics maps the name of each SQL metric to its accumulator's ID.
	Metrics  map[string]int
	Children []Node
}

// Task is one attempt of a task. Times are in milliseconds.
type Task struct {
	Index, Launch, RunTime, GCTime int
	ShuffleRows, SpilledBytes      int
	Host                           string
	// Reason is the JSON of the Task End Reason, or empty for a success.
	Reason string
	// IsRunning omits the task's end event.
	IsSpeculative, IsRunning bool
	// Metrics maps an accumulator's ID to the task's update.
	Metrics map[int]int
}

// New returns a Builder with the events that start an application.
func New() *Builder {
	return new(Builder).
		AddEvent("SparkListenerLogStart", `"Spark Version":"4.1.2"`).
		AddEvent("SparkListenerExecutorAdded", `"Executor ID":"1","Executor Info":{"Total Cores":8}`).
		AddEvent("SparkListenerApplicationStart", `"App Name":"report","App ID":"app-1","Timestamp":0`)
}

// AddEvent appends the event called name. fields and args format its other JSON fields.
func (b *Builder) AddEvent(name, fields string, args ...any) *Builder {
	fmt.Fprintf(b, `{"Event":%q,%s}`+"\n", name, fmt.Sprintf(fields, args...))
	return b
}

func (n Node) toPlanInfo() map[string]any {
	name, _, _ := strings.Cut(n.Text, " ")
	var children, metrics []any
	for _, child := range n.Children {
		children = append(children, child.toPlanInfo())
	}
	for metric, id := range n.Metrics {
		metrics = append(metrics, map[string]any{"name": metric, "accumulatorId": id})
	}
	return map[string]any{"nodeName": cmp.Or(n.Name, name), "simpleString": n.Text, "metadata": n.Metadata, "metrics": metrics, "children": children}
}

// StartQuery appends the start of SQL execution 0, whose plan is root. Every stage belongs to it.
func (b *Builder) StartQuery(root Node) *Builder {
	plan, _ := json.Marshal(root.toPlanInfo(), json.Deterministic(true)) // maps of strings and numbers cannot fail
	return b.AddEvent("org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionStart",
		`"executionId":0,"sparkPlanInfo":%s,"modifiedConfigs":{"spark.sql.autoBroadcastJoinThreshold":"-1"}`, plan)
}

// RunStage appends the events of the stage id. The stage ends unless one of tasks is running.
func (b *Builder) RunStage(id int, tasks ...Task) *Builder {
	stageKey := fmt.Sprintf(`"Stage ID":%d,"Stage Attempt ID":0`, id)
	partitionCount, totals, hasEnded := 0, map[int]int{}, true
	for _, task := range tasks {
		partitionCount = max(partitionCount, task.Index+1)
	}
	b.AddEvent("SparkListenerStageSubmitted", `"Stage Info":{%s,"Number of Tasks":%d},"Properties":{"spark.sql.execution.id":"0"}`, stageKey, partitionCount)
	for _, task := range tasks {
		b.taskCount++
		info := fmt.Sprintf(`"Task ID":%d,"Index":%d,"Launch Time":%d,"Host":%q,"Speculative":%t`,
			b.taskCount, task.Index, task.Launch, cmp.Or(task.Host, "worker-1"), task.IsSpeculative)
		b.AddEvent("SparkListenerTaskStart", `%s,"Task Info":{%s,"Accumulables":[]}`, stageKey, info)
		if task.IsRunning {
			hasEnded = false
			continue
		}
		for accumulator, update := range task.Metrics {
			totals[accumulator] += update
		}
		b.AddEvent("SparkListenerTaskEnd", `%s,"Task End Reason":%s,"Task Info":{%s,"Finish Time":%d,"Accumulables":%s},`+
			`"Task Metrics":{"Executor Run Time":%d,"JVM GC Time":%d,"Disk Bytes Spilled":%d,"Shuffle Read Metrics":{"Remote Bytes Read":%d,"Total Records Read":%d}}`,
			stageKey, cmp.Or(task.Reason, `{"Reason":"Success"}`), info, task.Launch+task.RunTime, formatAccumulables(task.Metrics),
			task.RunTime, task.GCTime, task.SpilledBytes, 10*task.ShuffleRows, task.ShuffleRows)
	}
	if hasEnded {
		b.AddEvent("SparkListenerStageCompleted", `"Stage Info":{%s,"Accumulables":%s}`, stageKey, formatAccumulables(totals))
	}
	return b
}

func formatAccumulables(values map[int]int) string {
	var items []string
	for id, value := range values {
		items = append(items, fmt.Sprintf(`{"ID":%d,"Name":%q,"Update":"%d","Value":"%[3]d"}`, id, map[int]string{JoinRows: "number of output rows"}[id], value))
	}
	return "[" + strings.Join(items, ",") + "]"
}

// End appends the events that end the query and the application.
func (b *Builder) End() *Builder {
	return b.AddEvent("org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionEnd", `"executionId":0`).
		AddEvent("SparkListenerApplicationEnd", `"Timestamp":1000000`)
}

// NewFile returns an eventlog.File at path that has content.
func NewFile(path, content string) eventlog.File {
	return eventlog.File{Path: path, Size: int64(len(content)), Open: func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(content)), nil }}
}

// Open returns the log of the events so far.
func (b *Builder) Open() eventlog.Log {
	return eventlog.Log{Files: []eventlog.File{NewFile("app-1", b.String())}}
}

// These constants are the accumulator IDs of the plan that JoinPlan returns.
const (
	JoinRows = iota + 1
	LeftBytes
	RightBytes
)

// JoinPlan returns the plan of a left join on k of the CSV tables orders and customers, which are in
// directory.
func JoinPlan(directory string) Node {
	newInput := func(table, attribute string, bytesMetric int) Node {
		return Node{
			Text: "Exchange hashpartitioning(" + attribute + ", 200), ENSURE_REQUIREMENTS", Metrics: map[string]int{"remote bytes read": bytesMetric},
			Children: []Node{{Name: "Scan csv ", Text: "FileScan csv [" + attribute + "]", Metadata: map[string]string{
				"Format": "CSV", "Location": "InMemoryFileIndex(1 paths)[" + directory + "/" + table + ".csv]", "ReadSchema": "struct<k:string>", "DataFilters": "[]",
			}}},
		}
	}
	return Node{
		Text: "SortMergeJoin [k#1], [k#2], LeftOuter", Metrics: map[string]int{"number of output rows": JoinRows},
		Children: []Node{newInput("orders", "k#1", LeftBytes), newInput("customers", "k#2", RightBytes)},
	}
}

// NewEvenTasks returns count tasks of JoinPlan that each read 1,000 rows in one second.
func NewEvenTasks(count int) []Task {
	tasks := make([]Task, count)
	for i := range tasks {
		tasks[i] = Task{Index: i, RunTime: 1000, ShuffleRows: 1000, Metrics: map[int]int{JoinRows: 900, LeftBytes: 9000, RightBytes: 1000}}
	}
	return tasks
}

// NewSkewedTasks is like NewEvenTasks, but task 0 reads 90,000 rows of the left side in one minute.
func NewSkewedTasks(count int) []Task {
	tasks := NewEvenTasks(count)
	tasks[0] = Task{RunTime: 60_000, ShuffleRows: 90_000, Metrics: map[int]int{JoinRows: 90_000, LeftBytes: 900_000, RightBytes: 1000}}
	return tasks
}
