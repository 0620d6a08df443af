package jobs

import (
	"errors"
	"os"

	"github.com/unskew/unskew/registry"
	"github.com/unskew/unskew/server/api"
)

// RecordScratch implements workflow.Job. The file or directory at path, which is absolute,
// is removed when the job ends or, after a crash, when the server next starts.
func (j *Job) RecordScratch(path string) error {
	j.mu.Lock()
	j.scratchPaths = append(j.scratchPaths, path)
	j.mu.Unlock()
	if j.runner.options.Transient {
		return nil
	}
	return j.runner.registry.SaveRecords(registry.Record{Collection: registry.Scratch, ID: path, Value: []byte{}})
}

func (j *Job) removeScratch() {
	if err := j.runner.removePaths(j.scratchPaths); err != nil {
		j.runner.options.Log.Error("a job's scratch files were not removed", "cause", api.DescribeCause(err))
	}
}

func (r *Runner) removeAbandonedScratch() error {
	records, err := r.registry.ListRecords(registry.Scratch)
	if err != nil {
		return err
	}
	for _, record := range records {
		if err := r.removePaths([]string{record.ID}); err != nil {
			r.options.Log.Error("an interrupted job's file was not removed", "path", record.ID, "cause", api.DescribeCause(err))
		}
	}
	return nil
}

// removePaths calls os.RemoveAll on each of paths, and deletes a path's registry.Scratch
// record only if the removal succeeds.
func (r *Runner) removePaths(paths []string) (err error) {
	var deletions []registry.Record
	for _, path := range paths {
		removeErr := os.RemoveAll(path)
		err = errors.Join(err, removeErr)
		if removeErr == nil {
			deletions = append(deletions, registry.Record{Collection: registry.Scratch, ID: path})
		}
	}
	if len(deletions) == 0 || r.options.Transient {
		return err
	}
	return errors.Join(err, r.registry.SaveRecords(deletions...))
}
