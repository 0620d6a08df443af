package workflow

import (
	"errors"
	"fmt"
	"slices"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/registry"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/workflow/access"
)

// DropPart removes the part called partName from table's key keyColumns or, if keyColumns is
// empty, from every key that has that part. A new revision is stored for each affected key.
func (w *Workflow) DropPart(caller *access.Caller, table string, keyColumns []string, partName string) (*ProfileResult, error) {
	if err := caller.CheckTable(table); err != nil {
		return nil, err
	}
	keys, err := w.selectKeys(table, keyColumns)
	if err != nil {
		return nil, err
	}
	write := registry.Write{Table: table}
	isDropped := func(part registry.Part) bool { return part.Name == partName }
	for _, key := range keys {
		revision, parts, err := w.registry.ListParts(registry.Query{Table: table, Key: key})
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(parts, isDropped) {
			continue
		}
		if len(parts) == 1 {
			return nil, errcode.Refused.Errorf("part %q is the only part of key %q, whose history would be lost with it; "+
				"to remove the table, use %s", partName, revision.ListKeyColumns(), option.DeleteTable)
		}
		write.Changes = append(write.Changes, registry.Change{Key: revision.ListKeyColumns(), Drop: isDropped})
	}
	if len(write.Changes) == 0 {
		return nil, errcode.NotFound.Errorf("table %q has no part %.300q; %s lists its parts", table, partName, option.ListParts)
	}
	revisions, err := w.registry.Publish(write)
	return &ProfileResult{Revisions: revisions}, err
}

// selectKeys returns keyColumns as the only key or, if it is empty, every key of table.
func (w *Workflow) selectKeys(table string, keyColumns []string) (keys [][]string, err error) {
	if len(keyColumns) > 0 {
		return [][]string{keyColumns}, nil
	}
	revisions, err := w.registry.ListLatestRevisions(table)
	for _, revision := range revisions {
		keys = append(keys, revision.ListKeyColumns())
	}
	return keys, err
}

// JobEraser cancels and erases each job for which matches returns true, and returns the
// number of erased jobs. The arguments of matches are the table names in the job's request
// and the job's recorded inputs.
type JobEraser func(matches func(tables []string, inputs []JobInput) bool) (jobCount int, err error)

// DeleteResult contains the number of keys that DeleteTable removed (KeyCount), and notes
// for the caller.
type DeleteResult struct {
	KeyCount int
	// Notes lists the remaining steps to erase the table's data, one sentence per step.
	Notes []string
}

// DeleteTable removes table's profiles, revision history and stored uploads. It calls
// eraseJobs to erase the jobs whose results can contain the table's key values.
func (w *Workflow) DeleteTable(caller *access.Caller, table string, eraseJobs JobEraser) (*DeleteResult, error) {
	if err := caller.CheckTable(table); err != nil {
		return nil, err
	}
	sources, err := w.registry.ListSources(table)
	if err != nil {
		return nil, err
	}
	// Jobs are erased first, so that no running job can publish the table after its deletion.
	jobCount, err := eraseJobs(func(tables []string, inputs []JobInput) bool {
		if len(inputs) == 0 { // a stored job may have no recorded inputs
			for _, name := range tables {
				inputs = append(inputs, NewLocationInput(caller, name))
			}
		}
		return slices.Contains(tables, table) || overlapsAnySource(inputs, sources)
	})
	if err != nil {
		return nil, err
	}
	uploads, _ := w.listUploads(table) // the error is ignored so that a corrupt table can be deleted
	keyCount, err := w.registry.DeleteTable(table)
	if jobCount > 0 && errcode.ClassifyError(err) == errcode.NotFound {
		err = nil
	}
	note := fmt.Sprintf("Its bytes stay in the registry's free pages until %s erases them.", option.CompactStore)
	return &DeleteResult{KeyCount: keyCount, Notes: []string{note}}, errors.Join(err, removeUploadDirectories(caller, table, uploads))
}

func overlapsAnySource(inputs []JobInput, sources []string) bool {
	return slices.ContainsFunc(inputs, func(input JobInput) bool {
		return slices.ContainsFunc(sources, func(location string) bool { return source.LocationsOverlap(location, input.Location) })
	})
}
