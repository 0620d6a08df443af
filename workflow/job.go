package workflow

import (
	"github.com/unskew/unskew/internal/utf8safe"
	"github.com/unskew/unskew/workflow/access"
	"github.com/unskew/unskew/workflow/cluster"
)

// Job receives the progress, temporary paths and inputs of a long-running operation. Its
// methods may be called from any goroutine.
type Job interface {
	// ReportProgress reports that done of total units of stage are complete. total is 0 if it is
	// unknown.
	ReportProgress(stage string, done, total int64)
	// RecordScratch is called before a temporary file or directory is created at path,
	// which must be removed if the process crashes.
	RecordScratch(path string) error
	// RecordInputs is called with the registry table or location of each input, after the inputs
	// are resolved.
	RecordInputs(inputs []JobInput)
}

// JobInput identifies one input of a job. A job's inputs determine which callers can access
// it. Exactly one field is set.
type JobInput struct {
	// Table is a name in the registry.
	Table string
	// Location is an absolute path, a URL or a catalog table.
	Location string
}

// NewLocationInput returns the JobInput for the source at location, as resolved for caller.
func NewLocationInput(caller *access.Caller, location string) JobInput {
	if cluster.IsLocalPath(location) {
		if resolved, err := caller.Roots.Resolve(location); err == nil {
			location = resolved
		}
	}
	return JobInput{Location: utf8safe.EscapeText(location)}
}

// NoJob is a Job whose methods do nothing, for operations that do not run as a job.
type NoJob struct{}

// ReportProgress implements Job.
func (NoJob) ReportProgress(string, int64, int64) {}

// RecordScratch implements Job.
func (NoJob) RecordScratch(string) error { return nil }

// RecordInputs implements Job.
func (NoJob) RecordInputs([]JobInput) {}

// newProgressCallback returns a progress callback that reports to job under the name stage.
func newProgressCallback(job Job, stage string) func(done, total int64) {
	return func(done, total int64) { job.ReportProgress(stage, done, total) }
}
