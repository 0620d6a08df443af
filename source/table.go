package source

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
)

// FileReader decodes the data files of one file format. Scan and Materialize implement the
// Table methods of the same names, for info.Files.
type FileReader interface {
	Scan(ctx context.Context, info *Info, scan Scan) (Report, error)
	Materialize(ctx context.Context, info *Info, scratchDirectory string) (*MaterializedTable, error)
}

// NewTable returns a Table that decodes info.Files with reader. It computes
// Origin.Fingerprint from info.Files and info.SchemaVersion. checkUnchanged implements
// Table.CheckFilesUnchanged, and may be nil if the files cannot change.
func NewTable(info Info, reader FileReader, checkUnchanged func([]File) error) Table {
	if info.Origin.Source != "" {
		digest := sha256.New()
		for _, file := range info.Files {
			fmt.Fprintf(digest, "%q %d %q\n", file.Path, file.Size, file.Version)
		}
		fmt.Fprint(digest, info.SchemaVersion)
		info.Origin.Fingerprint = hex.EncodeToString(digest.Sum(nil)[:16])
	}
	return &table{info: info, reader: reader, checkUnchanged: checkUnchanged}
}

type table struct {
	info           Info
	reader         FileReader
	checkUnchanged func([]File) error
}

func (t *table) Info() *Info { return &t.info }

func (t *table) WithFiles(files []File) Table {
	info := t.info
	info.Files = files
	return NewTable(info, t.reader, t.checkUnchanged)
}

func (t *table) Scan(ctx context.Context, scan Scan) (Report, error) {
	if scan.Progress == nil {
		scan.Progress = func(_, _ int64) {}
	}
	report, err := t.reader.Scan(ctx, &t.info, scan)
	report.Notes = slices.Concat(t.info.Notes, report.Notes)
	// A concurrent modification error takes precedence over err, because a modification can
	// cause decoding errors in valid files.
	return report, cmp.Or(t.CheckFilesUnchanged(), err)
}

func (t *table) CheckFilesUnchanged() error {
	if t.checkUnchanged == nil {
		return nil
	}
	return t.checkUnchanged(t.info.Files)
}

func (t *table) Materialize(ctx context.Context, scratchDirectory string) (*MaterializedTable, error) {
	return t.reader.Materialize(ctx, &t.info, scratchDirectory)
}

func (t *table) Close() error { return nil }

// SumFileSizes returns the total size of info.Files in bytes.
func (info *Info) SumFileSizes() (total int64) {
	for _, file := range info.Files {
		total += file.Size
	}
	return total
}
