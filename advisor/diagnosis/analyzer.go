package diagnosis

import (
	"cmp"
	"slices"
	"time"

	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/spark/eventlog"
	"github.com/unskew/unskew/spark/physical"
)

// MaxFindings is the number of findings that an Analyzer keeps.
const MaxFindings = 1000

// Analyzer collects the findings of one application. It is not safe for concurrent use.
type Analyzer struct {
	// MinDuration is the time that a stage's slowest task must take for a finding. For an
	// explosion or a spill, it applies to the whole stage.
	MinDuration time.Duration
	// SplitJoinCount is the number of healthy stages of at least MinDuration in which AQE split a join.
	SplitJoinCount int

	findings []*Finding
}

// AnalyzeStage adds the finding for stage, if it has one. It is the callback for eventlog.Log.Read.
func (a *Analyzer) AnalyzeStage(stage *eventlog.Stage) {
	if len(stage.Tasks) == 0 {
		return
	}
	isOutOfMemory := func(task eventlog.Task) bool { return task.HasRunOutOfMemory }
	if measureElapsedTime(stage) < a.MinDuration && !slices.ContainsFunc(stage.Tasks, isOutOfMemory) {
		return
	}
	s := &stageAnalysis{Stage: stage, tasks: summarizeTasks(stage), minDuration: a.MinDuration}
	cause, recoverable, isSlow := s.classifyCause()
	if !isSlow {
		a.SplitJoinCount += countIf(stage.Execution.HasSplitJoin() && slices.ContainsFunc(s.listOperators(), (*physical.Operator).IsSplitByAQE))
		return
	}
	finding := &Finding{Cause: cause, StageID: stage.ID, ExecutionID: NoID, CallSite: stage.CallSite, Recoverable: recoverable, Tasks: s.tasks}
	if stage.Execution != nil {
		finding.ExecutionID = stage.Execution.ID
	}
	s.describeOperation(finding)
	if cause == Unconfirmed && !finding.RequiresProfile() {
		return
	}
	a.findings = append(a.findings, finding)
	if len(a.findings) > 2*MaxFindings {
		a.rankFindings()
	}
}

// listOperators returns the stage's operators in preorder, or nil if they are unknown. The first call
// parses the plan, which costs more than reading thousands of tasks.
func (s *stageAnalysis) listOperators() []*physical.Operator {
	s.locateOnce.Do(s.locateOperators)
	return s.operators
}

// locateOperators sets s.operators and s.taskMetrics.
func (s *stageAnalysis) locateOperators() {
	root := s.Execution.GetPlan()
	if root == nil {
		return
	}
	s.taskMetrics = s.GetTaskMetrics(&s.tasks.Slowest)
	if stageRoot := root.FindStageRoot(s.Metrics); stageRoot != nil {
		s.operators = stageRoot.ListStageOperators()
		return
	}
	// No task has succeeded, so the stage can be identified only if a single operator is ready to run.
	ready := slices.DeleteFunc(listPendingShuffles(s.Execution), func(shuffle *physical.Operator) bool {
		return shuffle.GetMetric(physical.RowsWritten, s.Execution.Totals) == 0
	})
	if len(ready) == 1 && s.tasks.SucceededCount == 0 {
		consumer, _ := ready[0].FindConsumer()
		s.operators = consumer.ListStageOperators()
	}
}

// describeOperation sets the fields of finding that depend on the plan.
func (s *stageAnalysis) describeOperation(finding *Finding) {
	shuffle := s.findHeaviestShuffle()
	describer := operationDescriber{execution: s.Execution, taskMetrics: s.taskMetrics}
	var operator *physical.Operator
	switch {
	case finding.Cause == Explosion:
		operator, finding.JoinedRows = s.findExplodingJoin()
	case finding.Cause == InputSkew || shuffle == nil:
		operator = s.findLargestScan()
	default:
		consumer, input := shuffle.FindConsumer()
		operator = cmp.Or(consumer, shuffle)
		finding.Side = plan.Side(countIf(operator.Role == physical.RoleJoin && input > 0))
		finding.IsSideMeasured = s.taskMetrics != nil
	}
	finding.Operation = describer.describeOperator(operator, shuffle)
	if finding.Cause == InputSkew {
		finding.Operator = Scan
	}
	if finding.Cause == KeySkew && s.tasks.Slowest.SumBytes() > 0 {
		finding.ExplainAQE(float64(cmp.Or(finding.getTaskBytes(), s.tasks.Slowest.ShuffleBytes)))
	}
}

func (f *Finding) getTaskBytes() int64 {
	if input := f.GetInput(); input != nil {
		return input.TaskBytes
	}
	return 0
}

// listPendingShuffles returns one shuffle for each operator in the plan of execution that depends on a
// key, and whose stage has not finished.
func listPendingShuffles(execution *eventlog.Execution) (shuffles []*physical.Operator) {
	root := execution.GetPlan()
	if root == nil {
		return nil
	}
	isListed := map[*physical.Operator]bool{nil: true}
	for operator := range root.Walk() {
		if operator.Role != physical.RoleShuffle || operator.GetMetric(physical.RowsRead, execution.Totals) > 0 {
			continue
		}
		if consumer, _ := operator.FindConsumer(); !isListed[consumer] {
			isListed[consumer] = true
			shuffles = append(shuffles, operator)
		}
	}
	return shuffles
}

// ListFindings returns at most MaxFindings findings, in the order of CompareFindings. It includes an
// Unconfirmed finding for each operator of application that has not finished and can be skewed.
func (a *Analyzer) ListFindings(application *eventlog.Application) []*Finding {
	for _, execution := range application.Unfinished {
		for _, shuffle := range listPendingShuffles(execution) {
			consumer, _ := shuffle.FindConsumer()
			if consumer.IsSplitByAQE() || consumer.Role == physical.RoleAggregate && !consumer.ShufflesEveryRow() || len(a.findings) > 2*MaxFindings {
				continue
			}
			finding := &Finding{StageID: NoID, ExecutionID: execution.ID, Operation: operationDescriber{execution: execution}.describeOperator(consumer, shuffle)}
			isSameOperator := func(other *Finding) bool {
				return other.ExecutionID == execution.ID && other.hasSameKey(finding.Operation)
			}
			if finding.RequiresProfile() && !slices.ContainsFunc(a.findings, isSameOperator) {
				a.findings = append(a.findings, finding)
			}
		}
	}
	a.rankFindings()
	return a.findings
}

// rankFindings sorts a.findings, and keeps the first finding of each stage, up to MaxFindings.
func (a *Analyzer) rankFindings() {
	slices.SortStableFunc(a.findings, CompareFindings)
	isListed := map[int]bool{}
	a.findings = slices.DeleteFunc(a.findings, func(finding *Finding) bool {
		isRepeated := isListed[finding.StageID]
		isListed[finding.StageID] = finding.StageID != NoID
		return isRepeated
	})
	a.findings = a.findings[:min(len(a.findings), MaxFindings)]
}

// CompareFindings orders findings by descending Recoverable, and then by their slowest task or, if
// they have none, by the rows of their dominant key.
func CompareFindings(a, b *Finding) int {
	getSize := func(f *Finding) float64 {
		switch {
		case f.Tasks != nil:
			return float64(f.Tasks.Slowest.RunTime)
		case f.Dominant != nil:
			return -1 / f.Dominant.Rows
		}
		return -2
	}
	return cmp.Or(cmp.Compare(b.Recoverable, a.Recoverable), cmp.Compare(getSize(b), getSize(a)))
}
