package csv

import (
	"bytes"
	"context"
	"runtime"
	"slices"

	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/text"
)

// Materialize implements source.FileReader. It always rewrites info.Files as strict CSV in
// scratchDirectory, so that profiles and joins use the same CSV parser.
func (r *Reader) Materialize(ctx context.Context, info *source.Info, scratchDirectory string) (*source.MaterializedTable, error) {
	spool := text.Spool{Info: info, ScratchDirectory: scratchDirectory}
	state := newTableScan(runtime.GOMAXPROCS(0), func(int64) {})
	stored := info.ListStoredColumns()
	_, err := r.files.VisitFiles(ctx, info, len(state.workers), func(ctx context.Context, file source.File, in *text.Input, workerIndices []int) (err error) {
		h := r.headers[file.Path]
		if h == nil {
			return nil
		}
		writer := spool.NewWriter(file)
		fieldIndices := h.findFieldIndices(info, file, stored)
		defer writer.Close(&err)
		nullRows, err := state.scanFile(ctx, in, workerIndices, &fileScan{header: h, isStrict: true, consume: func(p *parser) error {
			return writer.Write(p.reorderFields(fieldIndices))
		}})
		nullRow := append(bytes.Repeat([]byte(","), max(len(stored)-1, 0)), '\n')
		for ; err == nil && nullRows > 0; nullRows -= source.SampleRows {
			err = writer.Write(bytes.Repeat(nullRow, int(min(nullRows, source.SampleRows))))
		}
		return err
	})
	return spool.Materialize(), err
}

// reorderFields returns the indexed rows with the fields at fieldIndices, in that order.
// An index of -1 produces an empty field.
func (p *parser) reorderFields(fieldIndices []int) []byte {
	if len(fieldIndices) == p.index.columnCount && slices.IsSorted(fieldIndices) && fieldIndices[0] == 0 {
		return p.index.data
	}
	p.reordered = p.reordered[:0]
	for row := range p.index.rowCount {
		for i, fieldIndex := range fieldIndices {
			if i > 0 {
				p.reordered = append(p.reordered, ',')
			}
			if fieldIndex >= 0 {
				p.reordered = append(p.reordered, p.index.getRawField(row, fieldIndex)...)
			}
		}
		p.reordered = append(p.reordered, '\n')
	}
	return p.reordered
}
