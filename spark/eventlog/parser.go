package eventlog

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
	"unique"
	"unsafe"

	"github.com/tidwall/gjson"

	"github.com/unskew/unskew/spark"
	"github.com/unskew/unskew/spark/physical"
)

// stageKey identifies one attempt of a stage.
type stageKey struct{ id, attempt int64 }

// parser contains the state of an application after the events that have been parsed.
type parser struct {
	onStage         func(*Stage)
	readsHeaderOnly bool

	application                  Application
	eventCount, skippedLineCount int
	hasEndEvent                  bool
	// lastTime is the latest timestamp, in milliseconds since the Unix epoch.
	lastTime int64
	// lastHost is the host of the last task event.
	lastHost unique.Handle[string]
	// defaults contains the Settings and TimeZone that each execution starts with.
	defaults      Execution
	executorCores map[string]int
	coreCount     int
	maxCoreCount  int
	// stages and executions contain those that have started and not ended.
	stages     map[stageKey]*Stage
	executions map[int64]*Execution
	stageIDs   map[int64]bool
}

func newParser(onStage func(*Stage)) *parser {
	return &parser{
		onStage: onStage, lastHost: unique.Make(""), defaults: Execution{Settings: map[string]string{}}, executorCores: map[string]int{},
		stages: map[stageKey]*Stage{}, executions: map[int64]*Execution{}, stageIDs: map[int64]bool{},
	}
}

func (p *parser) isDone() bool { return p.readsHeaderOnly && !p.application.Start.IsZero() }

// parseLine applies the event in line, which is valid only during the call. A string that the
// parser keeps must therefore be cloned.
func (p *parser) parseLine(line []byte) {
	line = bytes.TrimSpace(line)
	if len(line) == 0 || p.isDone() {
		return
	}
	event := unsafe.String(&line[0], len(line))
	name := (&fieldScanner{rest: event}).scanText(`"Event":`)
	if name == "" || line[0] != '{' || line[len(line)-1] != '}' || p.eventCount == 0 && p.skippedLineCount > 0 {
		p.skippedLineCount++
		return
	}
	p.eventCount++
	switch name[strings.LastIndexByte(name, '.')+1:] {
	case "SparkListenerTaskStart":
		p.startTask(event)
	case "SparkListenerTaskEnd":
		p.endTask(event)
	case "SparkListenerStageSubmitted":
		p.startStage(event)
	case "SparkListenerStageCompleted":
		p.endStage(gjson.Get(event, "Stage Info"))
	case "SparkListenerSQLExecutionStart":
		p.startExecution(event)
	case "SparkListenerSQLAdaptiveExecutionUpdate":
		if execution := p.executions[gjson.Get(event, "executionId").Int()]; execution != nil {
			execution.setPlanEvent(event)
		}
	case "SparkListenerSQLExecutionEnd":
		delete(p.executions, gjson.Get(event, "executionId").Int())
	case "SparkListenerExecutorAdded", "SparkListenerExecutorRemoved":
		id, cores := strings.Clone(gjson.Get(event, "Executor ID").Str), int(gjson.Get(event, "Executor Info.Total Cores").Int())
		p.coreCount += cores - p.executorCores[id]
		p.executorCores[id] = cores
		p.maxCoreCount = max(p.maxCoreCount, p.coreCount)
	case "SparkListenerLogStart", "DBCEventLoggingListenerMetadata":
		p.application.SparkVersion = getShortText(event, "Spark Version")
	case "SparkListenerEnvironmentUpdate":
		p.defaults.TimeZone = getShortText(event, `System Properties.user\.timezone`)
		p.defaults.applySettings(gjson.Get(event, "Spark Properties"))
	case "SparkListenerApplicationStart":
		p.application.ID = getShortText(event, "App ID")
		p.application.Name = getShortText(event, "App Name")
		p.application.Start = time.UnixMilli(gjson.Get(event, "Timestamp").Int())
	case "SparkListenerApplicationEnd":
		p.hasEndEvent = true
		p.lastTime = max(p.lastTime, gjson.Get(event, "Timestamp").Int())
	}
}

// getShortText returns a copy of the first 200 characters of the string at path in event.
func getShortText(event, path string) string {
	return fmt.Sprintf("%.200s", gjson.Get(event, path).Str)
}

// applySettings copies the valid modeled settings and the time zone from properties, a JSON object.
func (e *Execution) applySettings(properties gjson.Result) {
	for key, value := range properties.ForEach {
		switch name := key.Str; {
		case name == "spark.sql.session.timeZone":
			e.TimeZone = strings.Clone(value.Str)
		case !slices.Contains(spark.SessionSettings, name) && !slices.Contains(spark.ApplicationSettings, name) && name != spark.SettingCores:
		case e.Settings[name] != value.Str && isValidSetting(name, value.Str):
			e.Settings[strings.Clone(name)] = strings.Clone(value.Str)
		}
	}
}

var plainValue = regexp.MustCompile(`^[\w. -]{1,24}$`)

func isValidSetting(name, value string) bool {
	_, err := spark.ParseSettings(map[string]string{name: value})
	return err == nil && plainValue.MatchString(value)
}

func (p *parser) startExecution(event string) {
	execution := &Execution{
		ID: gjson.Get(event, "executionId").Int(), Settings: maps.Clone(p.defaults.Settings), TimeZone: p.defaults.TimeZone, Totals: map[int64]int64{},
	}
	execution.applySettings(gjson.Get(event, "modifiedConfigs"))
	execution.setPlanEvent(event)
	p.executions[execution.ID] = execution
	p.application.ExecutionCount++
}

func (e *Execution) setPlanEvent(event string) {
	e.planEvent = append(e.planEvent[:0], event...)
	e.plan = nil
}

// GetPlan returns the root of the latest physical plan of e. It parses the plan on first use, and
// returns nil if e is nil or its plan is malformed.
func (e *Execution) GetPlan() *physical.Operator {
	if e == nil {
		return nil
	}
	if e.plan == nil {
		e.plan = physical.ParseLoggedPlan(e.planEvent)
	}
	return e.plan
}

// HasSplitJoin reports whether AQE has split a join in the latest plan of e, which may be nil. It does
// not parse the plan.
func (e *Execution) HasSplitJoin() bool {
	return e != nil && bytes.Contains(e.planEvent, []byte(physical.SkewMarker))
}

// callSitePattern matches a stage's name unless that is free text, as under Spark Connect.
var callSitePattern = regexp.MustCompile(`^[\w$]{1,60} at [\w./<>$-]{1,200}:[1-9]\d*$`)

func parseStageKey(object string) stageKey {
	return stageKey{id: gjson.Get(object, "Stage ID").Int(), attempt: gjson.Get(object, "Stage Attempt ID").Int()}
}

func (p *parser) startStage(event string) {
	info, properties := gjson.Get(event, "Stage Info"), gjson.Get(event, "Properties")
	key := parseStageKey(info.Raw)
	stage := &Stage{
		ID: int(key.id), CallSite: strings.Clone(callSitePattern.FindString(info.Get("Stage Name").Str)),
		TaskCount: int(info.Get("Number of Tasks").Int()), running: map[int64]Task{},
	}
	if id := properties.Get(`spark\.sql\.execution\.id`); id.Exists() {
		stage.Execution = p.executions[id.Int()]
	}
	if stage.Execution != nil {
		stage.Execution.applySettings(properties) // Spark before 3.3 logs a session's settings only here
	}
	p.stages[key] = stage
	p.stageIDs[key.id] = true
}

func (p *parser) endStage(info gjson.Result) {
	key := parseStageKey(info.Raw)
	p.lastTime = max(p.lastTime, info.Get("Completion Time").Int())
	stage := p.stages[key]
	if stage == nil {
		return
	}
	stage.hasEnded = true
	stage.Metrics = parseMetrics(info.Get("Accumulables"), "Value")
	if stage.Execution != nil {
		maps.Copy(stage.Execution.Totals, stage.Metrics)
	}
	p.emitStageIfIdle(key)
}

// parseMetrics returns the field valueName of each SQL metric in accumulables, by its ID.
func parseMetrics(accumulables gjson.Result, valueName string) map[int64]int64 {
	metrics := map[int64]int64{}
	for _, accumulable := range accumulables.ForEach {
		if !strings.HasPrefix(accumulable.Get("Name").Str, "internal.") {
			metrics[accumulable.Get("ID").Int()] = accumulable.Get(valueName).Int()
		}
	}
	return metrics
}

// emitStageIfIdle emits the stage if it has ended and has no running task. The tasks of a
// cancelled stage end after it does.
func (p *parser) emitStageIfIdle(key stageKey) {
	if stage := p.stages[key]; stage.hasEnded && len(stage.running) == 0 {
		p.emitStage(key)
	}
}

func (p *parser) emitStage(key stageKey) {
	stage := p.stages[key]
	delete(p.stages, key)
	stage.SlotCount = max(p.maxCoreCount, 1)
	stage.mergeAttempts(p.lastTime)
	if !stage.hasEnded {
		stage.Metrics = parseMetrics(stage.longest.getAccumulables(), "Value")
	}
	p.onStage(stage)
}

// finishApplication emits the stages that have not ended, and returns the Application.
func (p *parser) finishApplication() *Application {
	compareKeys := func(a, b stageKey) int { return cmp.Or(cmp.Compare(a.id, b.id), cmp.Compare(a.attempt, b.attempt)) }
	for _, key := range slices.SortedFunc(maps.Keys(p.stages), compareKeys) {
		p.emitStage(key)
	}
	application := &p.application
	for _, id := range slices.Sorted(maps.Keys(p.executions)) {
		application.Unfinished = append(application.Unfinished, p.executions[id])
	}
	if p.skippedLineCount > 0 {
		application.Notes = append(application.Notes, fmt.Sprintf("Lines that are not events, or exceed %d MiB, were skipped: %d.", MaxLineBytes>>20, p.skippedLineCount))
	}
	application.IsComplete = p.hasEndEvent && len(application.Notes) == 0
	application.StageCount = len(p.stageIDs)
	if !application.Start.IsZero() {
		application.Duration = max(time.UnixMilli(p.lastTime).Sub(application.Start), 0)
	}
	return application
}
