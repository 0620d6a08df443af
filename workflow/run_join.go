package workflow

import (
	"context"
	"errors"
	"slices"

	"github.com/unskew/unskew/advisor"
	"github.com/unskew/unskew/advisor/wording"
	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/join"
	duckdbjoin "github.com/unskew/unskew/join/duckdb"
	sparkjoin "github.com/unskew/unskew/join/spark"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/spark"
	"github.com/unskew/unskew/workflow/access"
)

// RunRequest specifies a join for RunJoin to execute, and the location to which its rows are
// written.
type RunRequest struct {
	Join JoinRequest
	// Output is a .parquet or .csv file or, on Spark, a directory or a catalog table.
	Output    string
	Overwrite bool
	// AllowExplosion runs the join even if the verdict is advisor.VerdictExplosion.
	AllowExplosion bool
	// MemoryLimit is DuckDB's memory limit, such as 4GB, or empty for the default.
	MemoryLimit string
}

// RunResult contains the verification report, advice, engine and output location of a join
// that RunJoin has published.
type RunResult struct {
	*join.Report
	// Advice contains the executed plan.
	Advice *Advice
	// Engine names the engine that ran the join: "duckdb" or "spark".
	Engine string
	// Output is RunRequest.Output for a join on Spark, and its absolute path for a join on
	// DuckDB.
	Output string
}

// ValidateRunRequest validates request and authorizes caller, and returns the registry table or
// location that each input currently resolves to. It reads no source.
func (w *Workflow) ValidateRunRequest(caller *access.Caller, request RunRequest) ([]JobInput, error) {
	if _, err := w.newRunTask(caller, request); err != nil {
		return nil, err
	}
	var inputs []JobInput
	for _, input := range request.Join.Inputs {
		latest, err := w.findRegisteredKeys(caller, input.Table)
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, newJobInput(caller, input.Table, len(latest) > 0))
	}
	return inputs, nil
}

func newJobInput(caller *access.Caller, table string, isRegistered bool) JobInput {
	if isRegistered {
		return JobInput{Table: table}
	}
	return NewLocationInput(caller, table)
}

// RunJoin chooses a plan for request.Join and executes it, reporting progress to job. It
// publishes request.Output only after verifying it against the plain join.
func (w *Workflow) RunJoin(ctx context.Context, caller *access.Caller, request RunRequest, job Job) (*RunResult, error) {
	task, err := w.newRunTask(caller, request)
	if err != nil {
		return nil, err
	}
	defer task.closeInputs()
	if err := task.resolveReadableInputs(ctx, caller, job); err != nil {
		return nil, err
	}
	decision, err := task.choosePlan(ctx)
	if err != nil {
		return nil, err
	}
	if decision.Verdict == advisor.VerdictExplosion && !task.request.AllowExplosion {
		return nil, errcode.Refused.Errorf("%s To run it anyway, pass %s", wording.FormatSummary(decision), option.AllowExplosion)
	}

	result := new(RunResult)
	if request.Join.OnSpark {
		result.Engine = "spark"
		result.Output = request.Output
		result.Report, err = task.runPlanOnSpark(ctx, decision.Plan, job)
	} else {
		result.Engine = "duckdb"
		result.Output = task.duckDBConfig.Out.Path
		result.Report, err = task.runPlanOnDuckDB(ctx, decision.Plan, job)
	}
	if err != nil {
		return nil, err
	}
	result.Advice = task.newAdvice(decision)
	return result, nil
}

// runTask contains the joinTask and the resolved output of a validated RunRequest.
// sparkOutput is set for a join on Spark, and duckDBConfig otherwise.
type runTask struct {
	*joinTask
	duckDBConfig duckdbjoin.Config
	sparkOutput  sparkjoin.Output
}

func (w *Workflow) newRunTask(caller *access.Caller, request RunRequest) (*runTask, error) {
	request.Join.StoredOnly = false // running a join always reads the sources
	request.Join.AllowExplosion = request.Join.AllowExplosion || request.AllowExplosion
	planning, err := w.newJoinTask(request.Join)
	if err != nil {
		return nil, err
	}
	describesFrame := func(input InputRequest) bool { return len(input.EncodedProfile) > 0 || len(input.Columns) > 0 }
	if request.Join.HasExtraCondition || slices.ContainsFunc(request.Join.Inputs[:], describesFrame) {
		return nil, errcode.Invalid.Errorf("profile, columns and extra_condition describe a caller's DataFrames, which the server cannot join")
	}
	if request.Join.HotKeysTable != "" {
		return nil, errcode.Invalid.Errorf("%s applies only to generated code, not to a join that the server runs", option.HotKeysTable)
	}
	if request.Output == "" {
		return nil, errcode.Invalid.Errorf("the output is missing; pass %s", option.Out)
	}
	task := &runTask{joinTask: planning}
	if request.Join.OnSpark {
		return task, task.resolveSparkOutput(caller, request)
	}
	return task, task.resolveLocalOutput(caller, request)
}

func (t *runTask) resolveSparkOutput(caller *access.Caller, request RunRequest) (err error) {
	if request.MemoryLimit != "" {
		return errcode.Invalid.Errorf("%s applies only to the embedded engine, not to %s", option.MemoryLimit, sparkEngineOption)
	}
	t.sparkOutput, err = t.cluster.ResolveOutput(caller, request.Output)
	t.sparkOutput.Overwrite = request.Overwrite
	return err
}

func (t *runTask) resolveLocalOutput(caller *access.Caller, request RunRequest) error {
	if _, isRemote := source.ParseObjectURL(request.Output); isRemote {
		return errcode.Invalid.Errorf("%s: the embedded engine writes only local files", request.Output)
	}
	memoryLimit, err := spark.ParseSize(option.MemoryLimit.String(), request.MemoryLimit)
	if err != nil {
		return err
	}
	path, err := caller.Roots.Resolve(request.Output)
	if err != nil {
		return err
	}
	t.duckDBConfig = duckdbjoin.Config{Out: duckdbjoin.OutputFile{Path: path, Overwrite: request.Overwrite}, MemoryLimit: memoryLimit}
	return t.duckDBConfig.Out.Validate()
}

// resolveReadableInputs calls resolveInputs with caller and job, and records the inputs in
// job. It returns an error if the rows of either input cannot be read.
func (t *runTask) resolveReadableInputs(ctx context.Context, caller *access.Caller, job Job) error {
	if err := t.resolveInputs(ctx, caller, job); err != nil {
		return err
	}
	// The inputs are recorded again, because a table may have been added to or removed from the
	// registry since ValidateRunRequest.
	left, right := t.inputs[plan.Left], t.inputs[plan.Right]
	job.RecordInputs([]JobInput{
		newJobInput(caller, left.request.Table, left.isRegistered),
		newJobInput(caller, right.request.Table, right.isRegistered),
	})
	return errors.Join(left.readErr, right.readErr)
}

// choosePlan computes the plan from the requested revisions and Scale. If those do not
// describe the current rows, it rechecks the plan's key types and output size against the
// current rows.
func (t *runTask) choosePlan(ctx context.Context) (*advisor.Advice, error) {
	decision, err := t.computeAdvice(ctx)
	if err != nil {
		return nil, err
	}
	isHypothetical := false
	for _, side := range plan.Sides {
		in := t.inputs[side]
		if !in.isCurrent {
			in.addNotef("The plan comes from revision %d of %s, which is not of just the rows that were joined", in.Stored.Number, in.Name)
			in.Profile = nil
			in.ExactCounts = nil
			t.inputs[side.Other()].ExactCounts = nil
			isHypothetical = true
		}
		if in.Scale != 0 && in.Scale != 1 {
			in.addNotef("The plan is for %g times the rows of %s", in.Scale, in.Name)
			in.Scale = 0
			isHypothetical = true
		}
	}
	if !isHypothetical {
		return decision, nil
	}
	t.advisorRequest.SavedPlan = &decision.Plan
	return t.computeAdvice(ctx)
}

func (t *runTask) runPlanOnDuckDB(ctx context.Context, joinPlan plan.Plan, job Job) (*join.Report, error) {
	job.ReportProgress("preparing", 0, 0)
	if err := t.duckDBSemaphore.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer t.duckDBSemaphore.Release(1)
	left, right := t.inputs[plan.Left], t.inputs[plan.Right]
	config := t.duckDBConfig
	config.Keys = [2][]schema.Column{left.listKeyColumns(), right.listKeyColumns()}
	config.Columns = [2][]schema.Column{left.selectedColumns, right.selectedColumns}
	config.RecordScratch = job.RecordScratch
	config.OnNotes = func(side plan.Side, notes []string) { t.inputs[side].addNotes(notes) }
	engine, err := duckdbjoin.NewEngine(ctx, [2]source.Table{left.localTable, right.localTable}, config)
	if err != nil {
		return nil, err
	}
	return runPlanAndCloseEngine(ctx, engine, joinPlan, func(stage string) { job.ReportProgress(stage, 0, 0) })
}

func (t *runTask) runPlanOnSpark(ctx context.Context, joinPlan plan.Plan, job Job) (*join.Report, error) {
	output := t.sparkOutput
	output.RecordScratch = job.RecordScratch
	var inputs [2]sparkjoin.Input
	for side, in := range t.inputs {
		inputs[side] = in.clusterTable.ToJoinInput()
		if in.selectedColumns != nil {
			inputs[side].Columns = in.selectedColumns
			inputs[side].Relation = formatSubquery(inputs[side].Relation, in.selectedColumns, nil)
		}
	}
	engine, err := sparkjoin.NewEngine(ctx, t.session, inputs, output)
	if err != nil {
		return nil, err
	}
	return runPlanAndCloseEngine(ctx, engine, joinPlan, func(stage string) {
		job.ReportProgress(stage, 0, 0)
		t.session.Progress = newProgressCallback(job, stage)
	})
}

func runPlanAndCloseEngine(ctx context.Context, engine join.Engine, joinPlan plan.Plan, reportStage func(string)) (_ *join.Report, err error) {
	defer func() { err = errors.Join(err, engine.Close()) }()
	return join.RunPlan(ctx, engine, joinPlan, reportStage)
}
