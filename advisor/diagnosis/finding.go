// Package diagnosis finds the stages of a Spark application that lose time, and their causes. It
// reads no table: package workflow profiles the keys that it names.
//
//	analyzer := diagnosis.Analyzer{MinDuration: 5 * time.Second}
//	application, err := log.Read(ctx, analyzer.AnalyzeStage)
//	findings := analyzer.ListFindings(application)
//
// A Finding contains only codes and numbers. Package advisor/wording makes its text.
package diagnosis

import (
	"time"

	"github.com/unskew/unskew/advisor"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/spark/physical"
)

// Cause is the reason why a stage is slow.
type Cause string

// Values of Cause.
const (
	// Unconfirmed means that the operator has not finished, so only its key's profile can show a cause.
	Unconfirmed Cause = ""
	KeySkew     Cause = "key skew"   // a few tasks read far more shuffle data
	Explosion   Cause = "explosion"  // a join's output is far larger than its input
	Spill       Cause = "spill"      // most tasks spill or run out of memory
	InputSkew   Cause = "input skew" // a few tasks read far more file data
	Straggler   Cause = "straggler"  // a few tasks are slow, with no more data
)

// NoID is the value of Finding.StageID and Finding.ExecutionID if there is none.
const NoID = -1

// Finding describes one slow stage, or one operator that has not finished.
type Finding struct {
	Cause       Cause
	StageID     int
	ExecutionID int64
	// CallSite is as in eventlog.Stage.
	CallSite string
	// Recoverable is the estimated time by which a fix would shorten the stage.
	Recoverable time.Duration
	// Tasks is nil if the log has no task of the stage.
	Tasks *TaskStats
	// Operation is the operator that Cause applies to. It is never nil.
	*Operation
	// Side is the index in Operation.Inputs of the input that has the skew.
	Side plan.Side
	// IsSideMeasured is false if Side is only the input with more unread rows.
	IsSideMeasured bool
	// JoinedRows is the number of rows that the slowest task's join produced, for Explosion.
	JoinedRows int64
	// AQE is what adaptive execution did about the skew of a join, or nil.
	AQE *advisor.AQEPrediction
	// Dominant is the most frequent shuffled key of Inputs[Side], or nil if it was not profiled.
	Dominant *advisor.DominantKey
}

// Operator is the kind of operator that a Finding is about.
type Operator string

// Values of Operator.
const (
	OtherOperator Operator = ""
	Join          Operator = "join"
	Aggregate     Operator = "aggregate"
	Window        Operator = "window"
	Write         Operator = "write"
	Scan          Operator = "scan"
)

var operatorsByRole = map[physical.Role]Operator{
	physical.RoleJoin: Join, physical.RoleAggregate: Aggregate, physical.RoleWindow: Window, physical.RoleWrite: Write, physical.RoleScan: Scan,
}

// GetInput returns the input that has the skew, or nil if the plan is unknown.
func (f *Finding) GetInput() *Input {
	if len(f.Inputs) == 0 {
		return nil
	}
	return &f.Inputs[f.Side]
}

// RequiresProfile reports whether the profile of f's key can name the values that cause f.
func (f *Finding) RequiresProfile() bool {
	return (f.Cause == Unconfirmed || f.Cause == KeySkew || f.Cause == Explosion) && f.GetInput() != nil && len(f.GetInput().Key) > 0
}
