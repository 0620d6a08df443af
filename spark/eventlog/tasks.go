package eventlog

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unique"

	"github.com/tidwall/gjson"

	"github.com/unskew/unskew/spark/physical"
)

// Task events are about 85% of a log. Most of an event is its accumulables, so this file parses
// only the text before and after them, and keeps whole events for two tasks of each stage.

// taskEvent is the TaskEnd event of the task with the largest value so far.
type taskEvent struct {
	text  []byte
	index int32
	value int64
}

func (e *taskEvent) offerTask(event string, task *Task, value int64) {
	if value > e.value || e.text == nil {
		*e = taskEvent{text: append(e.text[:0], event...), index: task.Index, value: value}
	}
}

func (e *taskEvent) getAccumulables() gjson.Result {
	return gjson.GetBytes(e.text, "Task Info.Accumulables")
}

// findTaskEvent returns the event of task, or an empty one unless task is the successful task of s with
// the most run time or the most input bytes.
func (s *Stage) findTaskEvent(task *Task) *taskEvent {
	for _, event := range []*taskEvent{&s.longest, &s.largest} {
		if event.text != nil && event.index == task.Index {
			return event
		}
	}
	return new(taskEvent)
}

// GetTaskMetrics returns the value of each SQL metric that task updated, by its ID. It returns nil
// unless task is the successful task of s with the most run time or the most input bytes.
func (s *Stage) GetTaskMetrics(task *Task) map[int64]int64 {
	if event := s.findTaskEvent(task); event.text != nil {
		return parseMetrics(event.getAccumulables(), "Update")
	}
	return nil
}

// GetMaxOutputRows returns the most rows that one operator produced in task, or 0 if GetTaskMetrics
// returns nil. It does not require the plan.
func (s *Stage) GetMaxOutputRows(task *Task) (rows int64) {
	for _, accumulable := range s.findTaskEvent(task).getAccumulables().ForEach {
		if slices.Contains(physical.OutputRows, accumulable.Get("Name").Str) {
			rows = max(rows, accumulable.Get("Update").Int())
		}
	}
	return rows
}

// parseTaskInfo returns the stage, the ID and the Task Info fields of the task in event.
func (p *parser) parseTaskInfo(event string) (key stageKey, taskID int64, task Task) {
	fields := fieldScanner{rest: event}
	key = stageKey{id: fields.scanInt(`Stage ID":`), attempt: fields.scanInt(`Attempt ID":`)}
	fields.skipTo(`Info":`)
	taskID = fields.scanInt(`ID":`)
	task.Index = int32(fields.scanInt(`Index":`))
	task.Launch = fields.scanInt(`Launch Time":`)
	if host := fields.scanText(`Host":`); host != p.lastHost.Value() {
		p.lastHost = unique.Make(host)
	}
	task.Host = p.lastHost
	task.isSpeculative = fields.skipTo(`Speculative":`) && strings.HasPrefix(fields.rest, "true")
	task.Finish = fields.scanInt(`Finish Time":`)
	return key, taskID, task
}

func (p *parser) startTask(event string) {
	key, taskID, task := p.parseTaskInfo(event)
	p.lastTime = max(p.lastTime, task.Launch)
	if stage := p.stages[key]; stage != nil {
		task.State = Running
		stage.running[taskID] = task
	}
}

func (p *parser) endTask(event string) {
	key, taskID, task := p.parseTaskInfo(event)
	p.application.TaskCount++
	p.lastTime = max(p.lastTime, task.Finish)
	stage := p.stages[key]
	if stage == nil {
		return
	}
	task.State = classifyEndReason(event)
	task.HasRunOutOfMemory = task.State == OutOfMemory
	task.scanMetrics(event)
	if task.State == Succeeded {
		stage.longest.offerTask(event, &task, task.RunTime)
		stage.largest.offerTask(event, &task, task.SumBytes())
	}
	if count := len(stage.Tasks); count == cap(stage.Tasks) {
		// Growing in large steps towards TaskCount leaves less garbage than append does.
		stage.Tasks = slices.Grow(stage.Tasks, max(min(stage.TaskCount-count, 15*count), 1))
	}
	stage.Tasks = append(stage.Tasks, task)
	delete(stage.running, taskID)
	p.emitStageIfIdle(key)
}

// scanMetrics sets the fields of t from Task Metrics, the last field of event.
func (t *Task) scanMetrics(event string) {
	// usualBytes exceeds the size of the field, unless it lists cached blocks.
	const firstName, usualBytes = `Run Time":`, 1100
	fields := fieldScanner{rest: event[max(len(event)-usualBytes, 0):]}
	if probe := fields; !probe.skipTo(firstName) {
		fields.rest = event
		if !fields.skipTo(`Task Metrics":`) { // a task that lost its executor has no metrics
			t.RunTime = max(t.Finish-t.Launch, 0)
			return
		}
	}
	t.RunTime = fields.scanInt(firstName)
	t.GCTime = fields.scanInt(`GC Time":`)
	t.SpilledBytes = fields.scanInt(`Disk Bytes Spilled":`)
	t.ShuffleBytes = fields.scanInt(`Remote Bytes Read":`) + fields.scanInt(`Local Bytes Read":`)
	t.ShuffleRows = fields.scanInt(`Total Records Read":`)
	if fields.skipTo(`Input Metrics":`) {
		t.FileBytes = fields.scanInt(`Bytes Read":`)
		t.FileRows = fields.scanInt(`Records Read":`)
	}
}

// outOfMemoryPattern matches the errors of the JVM, Spark, Python, YARN and Kubernetes for a lack of
// memory. Exit code 52 is Spark's for an OutOfMemoryError, and 137 is that of the kernel's OOM killer.
var outOfMemoryPattern = regexp.MustCompile(`(?i)MemoryError|out of memory|OOMKilled|(acquire|exceed).{0,60}memory|(code|status)(:| is)? (52|137)\b`)

func classifyEndReason(event string) TaskState {
	fields := fieldScanner{rest: event}
	fields.skipTo(`Reason":`)
	reason := fields.rest
	switch fields.scanText(`Reason":`) {
	case "Success":
		return Succeeded
	case "TaskKilled", "TaskCommitDenied", "Resubmitted":
		return Killed
	}
	for _, field := range []string{"Class Name", "Description", "Loss Reason"} {
		if outOfMemoryPattern.MatchString(gjson.Get(reason, field).Str) {
			return OutOfMemory
		}
	}
	return Failed
}

// mergeAttempts replaces s.Tasks, which has one element for each ended attempt, with one element
// for each partition. A running attempt is assumed to last until now.
func (s *Stage) mergeAttempts(now int64) {
	for _, task := range s.running {
		task.Finish = now
		task.RunTime = now - task.Launch
		s.Tasks = append(s.Tasks, task)
	}
	slices.SortFunc(s.Tasks, func(a, b Task) int { return cmp.Or(cmp.Compare(a.Index, b.Index), cmp.Compare(a.Launch, b.Launch)) })
	merged := s.Tasks[:0]
	for _, attempt := range s.Tasks {
		if len(merged) == 0 || merged[len(merged)-1].Index != attempt.Index {
			merged = append(merged, attempt)
		} else {
			merged[len(merged)-1].addAttempt(attempt)
		}
	}
	s.Tasks = merged
}

// addAttempt combines t with next, a later attempt of the same partition.
func (t *Task) addAttempt(next Task) {
	if t.State == Succeeded || next.isSpeculative && next.State != Succeeded {
		return
	}
	earlier := *t
	if next.State >= t.State {
		*t = next
	}
	t.Launch = earlier.Launch
	t.Finish = next.Finish
	t.HasRunOutOfMemory = earlier.HasRunOutOfMemory || next.HasRunOutOfMemory
	t.RunTime = earlier.RunTime + next.RunTime
	if next.isSpeculative { // the two attempts overlapped, and the first was the slow one
		t.RunTime = next.Finish - earlier.Launch
		t.Host = earlier.Host
	}
}
