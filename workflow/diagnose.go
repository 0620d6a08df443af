package workflow

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/unskew/unskew/advisor/diagnosis"
	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/registry"
	"github.com/unskew/unskew/spark/eventlog"
	"github.com/unskew/unskew/workflow/access"
)

// DefaultMinDuration and DefaultFindingLimit are the defaults of DiagnoseRequest.MinDuration and
// DiagnoseRequest.FindingLimit.
const (
	DefaultMinDuration  = 5 * time.Second
	DefaultFindingLimit = 10
)

// maxCheckedOperations is the maximum number of unfinished operators whose keys are profiled.
const maxCheckedOperations = 50

// DiagnoseRequest specifies an event log, and how the tables that it names are found.
type DiagnoseRequest struct {
	// Location is a log's file, directory or zip archive, or a directory of logs. It is ignored if
	// Stream is not nil.
	Location string
	// Stream supplies a log's file or a zip archive.
	Stream io.Reader
	// ApplicationID, if set, selects the logs of one application from those at Location or in Stream.
	ApplicationID string
	// MinDuration is as in diagnosis.Analyzer. If it is nil, it is DefaultMinDuration.
	MinDuration *time.Duration
	// NoProfile forbids reading any table. Stored profiles are still used.
	NoProfile bool
	// PathMappings maps a prefix of the paths in the log to its replacement.
	PathMappings map[string]string
	// FindingLimit is the maximum number of findings, or 0 for DefaultFindingLimit.
	FindingLimit int
}

// Diagnosis is the result of DiagnoseApplication.
type Diagnosis struct {
	// Application is nil if the location has several logs. Applications then lists them.
	*eventlog.Application
	Applications []LoggedApplication
	// Findings is sorted by diagnosis.CompareFindings, and FindingCount is its length before the limit.
	Findings     []*Finding
	FindingCount int
	// Unchecked lists the unfinished operators whose keys could not be profiled.
	Unchecked []*Finding
	// Notes describes skipped data and assumptions, one sentence per element.
	Notes []string
}

// Finding is a diagnosis.Finding with the profile of its key and the advice for its operator.
type Finding struct {
	*diagnosis.Finding
	// Profile has the hot keys of the skewed input, or is nil if it could not be profiled.
	Profile *registry.Revision
	// Advice is nil unless each input was profiled and package rewrite supports the operator.
	Advice *Advice
	// Relations contains the Spark SQL relation for the rows of each input: a subquery on its source,
	// or else the name of a view that the user must create.
	Relations []string
	// IsUnreachable is true if the source of an input could not be profiled.
	IsUnreachable bool
	// Notes describes skipped data and assumptions, one sentence per element.
	Notes []string
}

// DiagnoseApplication reads the event log in request, and returns its slow stages with their hot keys
// and fixes. It confines the paths in the log to caller.Roots, and stores nothing.
func (w *Workflow) DiagnoseApplication(ctx context.Context, caller *access.Caller, request DiagnoseRequest) (*Diagnosis, error) {
	analyzer := diagnosis.Analyzer{MinDuration: *cmp.Or(request.MinDuration, new(DefaultMinDuration))}
	switch {
	case request.Stream == nil && request.Location == "":
		return nil, errcode.Invalid.Errorf("the event log's location is missing")
	case analyzer.MinDuration < 0:
		return nil, errcode.Invalid.Errorf("%s cannot be negative", option.MinDuration)
	}
	result, err := w.readEventLog(ctx, caller, request, &analyzer)
	if err != nil || result.Application == nil {
		return result, err
	}
	task := &diagnoseTask{Workflow: w, caller: caller, request: request, scans: map[string]scanResult{}}
	limit := cmp.Or(request.FindingLimit, DefaultFindingLimit)
	var confirmedCount, pendingCount, omittedCount, clearedCount int
	for _, candidate := range analyzer.ListFindings(result.Application) {
		if candidate.Cause == diagnosis.Unconfirmed {
			pendingCount++
		} else if confirmedCount++; confirmedCount > limit {
			omittedCount++
			continue
		}
		if candidate.Cause == diagnosis.Unconfirmed && pendingCount > maxCheckedOperations {
			continue
		}
		finding, err := task.explainFinding(ctx, candidate)
		switch {
		case err != nil:
			return nil, err
		case finding.Cause != diagnosis.Unconfirmed:
			result.Findings = append(result.Findings, finding)
		case finding.IsUnreachable:
			result.Unchecked = append(result.Unchecked, finding)
		default:
			clearedCount++
		}
	}
	slices.SortStableFunc(result.Findings, func(a, b *Finding) int { return diagnosis.CompareFindings(a.Finding, b.Finding) })
	result.FindingCount = len(result.Findings) + omittedCount
	result.Findings = result.Findings[:min(len(result.Findings), limit)]
	result.addCountNote("Unfinished shuffles that were not checked, because of a limit", pendingCount-maxCheckedOperations)
	result.addCountNote("Unfinished shuffles that were checked, and need no fix", clearedCount)
	result.addCountNote("Stages in which AQE split a skewed join evenly", analyzer.SplitJoinCount)
	return result, nil
}

func (d *Diagnosis) addCountNote(label string, count int) {
	if count > 0 {
		d.Notes = append(d.Notes, fmt.Sprintf("%s: %d.", label, count))
	}
}

// readEventLog passes each stage of the log in request to analyzer, and returns a Diagnosis with no
// findings. If request has several logs, it only lists them.
func (w *Workflow) readEventLog(ctx context.Context, caller *access.Caller, request DiagnoseRequest, analyzer *diagnosis.Analyzer) (_ *Diagnosis, err error) {
	var set logSet
	defer set.Close()
	if request.Stream != nil {
		err = set.openStream(request.Stream)
	} else {
		err = set.openLocation(ctx, caller.Roots, request.Location)
	}
	if err != nil {
		return nil, err
	}
	if request.ApplicationID != "" {
		set.logs = slices.DeleteFunc(set.logs, func(log eventlog.Log) bool { return !log.HasApplicationID(request.ApplicationID) })
	}
	result := new(Diagnosis)
	if len(set.logs) != 1 {
		result.Applications, err = set.listApplications(ctx)
		switch {
		case err != nil:
			return nil, err
		case len(result.Applications) == 0:
			return nil, errcode.NotFound.Errorf("%s contains no event log of %s; Spark writes one to spark.eventLog.dir if spark.eventLog.enabled is true",
				cmp.Or(request.Location, "the input"), cmp.Or(request.ApplicationID, "a Spark application"))
		case len(result.Applications) > 1 || len(set.logs) > MaxListedApplications:
			result.addCountNote("Earlier files that are not listed", len(set.logs)-MaxListedApplications)
			return result, nil
		}
		set.logs = []eventlog.Log{result.Applications[0].Log}
		result.Applications = nil
	}
	result.Application, err = set.logs[0].Read(ctx, analyzer.AnalyzeStage)
	if err != nil {
		return nil, err
	}
	result.Notes = result.Application.Notes
	return result, nil
}
