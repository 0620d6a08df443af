package workflow

import (
	"cmp"
	"context"
	"slices"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/internal/utf8safe"
	"github.com/unskew/unskew/profiler"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/resolve"
	"github.com/unskew/unskew/workflow/access"
)

// ProfileRequest is a request to profile a table that the server or its Spark cluster reads
// from Location.
type ProfileRequest struct {
	// Location is a file, directory, glob, URL or, on Spark, a catalog table.
	Location string
	Options  source.Options
	Keys     KeySet
	// If Destination.Table is empty, the table name is derived from Location.
	Destination Destination
	// PartBy, if set, is a partition column. One part is stored for each of its values.
	PartBy string
	// Incremental restricts the scan to files or partitions that the stored profiles do not
	// cover.
	Incremental bool
	OnSpark     bool
}

// ValidateProfileRequest validates request and authorizes caller, and returns the name of the
// destination table. It reads neither the source nor the registry.
func (w *Workflow) ValidateProfileRequest(caller *access.Caller, request ProfileRequest) (table string, err error) {
	destination := request.Destination
	switch err := request.Keys.validate(); {
	case err != nil:
		return "", err
	case request.Location == "":
		return "", errcode.Invalid.Errorf("the source's location is missing")
	case len(request.Keys.Keys) == 0 && (request.PartBy != "" || request.Incremental):
		return "", errcode.Invalid.Errorf("%s, %s and schedules require %s", option.PartBy, option.Incremental, option.Key)
	case request.PartBy != "" && (destination.Part != "" || destination.DryRun || request.OnSpark):
		return "", errcode.Invalid.Errorf("%s cannot be used with %s, %s or %s", option.PartBy, option.Part, option.DryRun, sparkEngineOption)
	}
	defaultName, err := w.deriveTableName(caller, request)
	if err != nil {
		return "", err
	}
	destination.Table = cmp.Or(destination.Table, defaultName)
	if destination.Table == "" {
		return "", errcode.Invalid.Errorf("no table name can be derived from %s; pass %s", request.Location, option.Table)
	}
	return destination.Table, destination.validate(caller)
}

// deriveTableName returns the default table name of request's source, or an error if
// caller may not read that source.
func (w *Workflow) deriveTableName(caller *access.Caller, request ProfileRequest) (string, error) {
	if err := w.checkCluster(request.OnSpark); err != nil {
		return "", err
	}
	if request.OnSpark {
		return w.cluster.DeriveTableName(caller, request.Location)
	}
	location, err := caller.Roots.Resolve(request.Location)
	if err != nil {
		return "", err
	}
	return resolve.DeriveTableName(location), nil
}

// CheckProfileDestination performs the checks of ValidateProfileRequest on caller and request. It
// also returns an Exists error, together with table, if the table name is derived from
// request.Location and the table was profiled from another source.
func (w *Workflow) CheckProfileDestination(caller *access.Caller, request ProfileRequest) (table string, err error) {
	task, err := w.newProfileTask(caller, request, NoJob{})
	if err != nil {
		return "", err
	}
	location := request.Location
	if !request.OnSpark {
		location, _ = caller.Roots.Resolve(location) // Resolve already succeeded in ValidateProfileRequest
	}
	return task.target.Table, task.checkExpectedSource(location)
}

// ProfileSource profiles request.Keys in the source at request.Location, and publishes a
// revision for each key. It reports progress to job.
func (w *Workflow) ProfileSource(ctx context.Context, caller *access.Caller, request ProfileRequest, job Job) (*ProfileResult, error) {
	task, err := w.newProfileTask(caller, request, job)
	if err != nil {
		return nil, err
	}
	if request.OnSpark {
		return task.profileSourceOnSpark(ctx, caller)
	}
	task.table, err = resolve.Open(ctx, request.Location, task.request.Options)
	if err != nil {
		return nil, err
	}
	defer task.table.Close()
	info := task.table.Info()
	if err := cmp.Or(checkOptionsMatchFormat(task.request.Options, task.table), task.checkExpectedSource(info.Origin.Source)); err != nil {
		return nil, err
	}
	task.target.fileIDs = encodeFileIDs(info.Files)
	switch {
	case request.PartBy != "":
		return task.profilePartitions(ctx)
	case request.Incremental && !request.Destination.DryRun:
		return task.profileAddedFiles(ctx)
	}
	return task.profileAllFiles(ctx)
}

// profileTask contains a validated ProfileRequest, and its resolved keys, source table and
// destination.
type profileTask struct {
	*Workflow
	request ProfileRequest
	job     Job
	target  publication
	keys    []profiler.Key
	// table is the source opened by the local reader. It is nil if the source is profiled on
	// Spark.
	table source.Table
}

func (w *Workflow) newProfileTask(caller *access.Caller, request ProfileRequest, job Job) (*profileTask, error) {
	table, err := w.ValidateProfileRequest(caller, request)
	if err != nil {
		return nil, err
	}
	request.Options = completeReadOptions(request.Options, caller, request.Keys.Keys...)
	task := &profileTask{Workflow: w, request: request, job: job, keys: request.Keys.toProfilerKeys()}
	task.target.Destination = request.Destination
	task.target.Table = table
	task.target.readOptions = storedOptions{Options: request.Options, KeyType: request.Keys.ReadAs}.encodeJSON()
	return task, nil
}

// checkExpectedSource prevents a table with a derived name from replacing the profiles
// of a source other than location, both now and when the task publishes.
func (t *profileTask) checkExpectedSource(location string) error {
	if t.target.DryRun {
		return nil
	}
	if t.request.Destination.Table == "" {
		t.target.expectedSource = utf8safe.EscapeText(location)
	}
	return t.registry.CheckSource(t.target.Table, t.target.expectedSource)
}

func (t *profileTask) profileAllFiles(ctx context.Context) (*ProfileResult, error) {
	scanned, err := t.scanTable(ctx, t.table, newProgressCallback(t.job, "reading"))
	if err != nil {
		return nil, err
	}
	return t.publishScan(ctx, scanned, len(t.table.Info().Files))
}

// scanTable profiles t.keys in table, which is t.table or a subset of its files. progress
// may be nil.
func (t *profileTask) scanTable(ctx context.Context, table source.Table, progress func(done, total int64)) (*profiler.Result, error) {
	scanned, err := profiler.ProfileTable(ctx, table, profiler.Request{Keys: slices.Clone(t.keys), Progress: progress})
	if err != nil {
		return nil, err
	}
	t.recordProfiledRows(scanned)
	return scanned, nil
}

func (t *profileTask) publishScan(ctx context.Context, scanned *profiler.Result, filesRead int) (*ProfileResult, error) {
	result, err := t.publishProfiles(ctx, t.target, scanned)
	if err != nil {
		return nil, err
	}
	result.FilesRead = filesRead
	return result, nil
}

// profileSourceOnSpark profiles each of t.keys in a separate scan on the cluster, with the
// authorization of caller, and publishes the profiles to t.target.
func (t *profileTask) profileSourceOnSpark(ctx context.Context, caller *access.Caller) (*ProfileResult, error) {
	if len(t.keys) == 0 {
		return nil, errcode.Invalid.Errorf("%s requires %s, because each key is scanned separately", sparkEngineOption, option.Key)
	}
	session, err := t.cluster.OpenSession(caller)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	table, err := session.OpenTable(ctx, t.request.Location, t.request.Options)
	if err != nil {
		return nil, err
	}
	if err := t.request.Options.CheckFormatSupport(table.GetDisplayName(), table.FileFormat, source.Options{}); err != nil {
		return nil, err
	}
	if err := t.checkExpectedSource(table.Origin.Source); err != nil {
		return nil, err
	}
	session.Progress = newProgressCallback(t.job, "counting on Spark")
	scanned := &profiler.Result{Notes: table.Notes}
	for _, key := range t.keys {
		profile, err := table.Profile(ctx, key)
		// The error for a changed input file takes precedence, because the change may have caused
		// err.
		if err := cmp.Or(table.CheckFilesUnchanged(), err); err != nil {
			return nil, err
		}
		scanned.Profiles = append(scanned.Profiles, profile)
	}
	t.recordProfiledRows(scanned)
	return t.publishProfiles(ctx, t.target, scanned)
}
