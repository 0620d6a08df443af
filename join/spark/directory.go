package spark

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/scratch"
	"github.com/unskew/unskew/join"
	"github.com/unskew/unskew/rewrite"
	"github.com/unskew/unskew/spark/catalog"
)

// directoryEngine is the join.Engine for an Output.Directory. It stages Parquet files in a
// hidden directory in the output's parent directory.
type directoryEngine struct {
	baseEngine
	// staging is the reservation of the staging directory. It is nil until Write is called.
	staging *scratch.Reservation
}

func (e *directoryEngine) getStagedPath() string { return filepath.Join(e.staging.Path, "draft") }

// checkExistingOutput reports whether e.output.Directory exists. It returns an error if the
// path exists and e.output.Overwrite is false, or if it contains a subdirectory or a file
// whose name, ignoring a leading dot, does not start with "part-" or "_".
func (e *directoryEngine) checkExistingOutput() (exists bool, err error) {
	info, err := os.Lstat(e.output.Directory)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, err
	case !e.output.Overwrite:
		return true, join.NewExistsError(e.output.Directory)
	case !info.IsDir():
		return true, nil
	}
	entries, err := os.ReadDir(e.output.Directory)
	for _, entry := range entries {
		name := strings.TrimPrefix(entry.Name(), ".")
		if entry.IsDir() || !strings.HasPrefix(name, "part-") && !strings.HasPrefix(name, "_") {
			return true, errcode.Exists.Errorf("%s contains %s, so it is not a join's output and will not be replaced", e.output.Directory, entry.Name())
		}
	}
	return true, err
}

func (e *directoryEngine) Write(ctx context.Context, sql string, _ []rewrite.OutputColumn) (_ join.StagedOutput, err error) {
	parent := filepath.Dir(e.output.Directory)
	if err := os.MkdirAll(parent, 0o777); err != nil {
		return join.StagedOutput{}, err
	}
	// The staging path is only reserved. Spark creates the directory, because Spark may run as
	// another user.
	e.staging, err = join.ReserveScratch(parent, e.output.RecordScratch)
	if err != nil {
		return join.StagedOutput{}, err
	}
	url := "file://" + e.getStagedPath()
	if err := catalog.WriteDirectory(ctx, e, url, sql); err != nil {
		return join.StagedOutput{}, err
	}
	view := "unskew_draft_" + e.id
	return join.StagedOutput{Relation: view}, catalog.CreateFileView(ctx, e, view, "parquet", map[string]string{"path": url})
}

func (e *directoryEngine) PublishOutput(ctx context.Context) error {
	exists, err := e.checkExistingOutput()
	if err := errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	staged, output := e.getStagedPath(), e.output.Directory
	if !exists {
		return os.Rename(staged, output)
	}
	if err := join.CopyPermissions(staged, output); err != nil {
		return err
	}
	// The previous output is renamed without scratch.Prefix, so that scratch.SweepDirectory does not
	// delete it after a crash.
	replaced := filepath.Join(filepath.Dir(output), ".unskew-replaced-"+e.id)
	if err := os.Rename(output, replaced); err != nil {
		return err
	}
	if err := os.Rename(staged, output); err != nil {
		return errors.Join(err, os.Rename(replaced, output))
	}
	return os.RemoveAll(replaced)
}

func (e *directoryEngine) Close() error { return e.staging.Remove() }
