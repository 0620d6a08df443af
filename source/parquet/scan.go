package parquet

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/objstore"
)

const (
	localReadAhead = 64 << 10
	// minTaskRows is the minimum row count of a task when a row group is split. It limits the
	// overhead of each task rereading the dictionary page.
	minTaskRows = 1 << 20
	// tasksPerWorker is the target number of tasks per worker. The value is empirical: more
	// tasks balance the load better, but repeat more dictionary reads.
	tasksPerWorker = 4
)

// scanTask is a worker's unit of work: the rows [startRow, endRow) of one row group of file.
type scanTask struct {
	file             source.File
	footer           *footer
	group            *rowGroup
	startRow, endRow int64 // a half-open range of row indices, relative to the start of group
}

// Scan implements source.FileReader.
func (r *Reader) Scan(ctx context.Context, info *source.Info, scan source.Scan) (source.Report, error) {
	var report source.Report
	footers, err := r.loadFooters(ctx, info.Files)
	if err != nil {
		return report, err
	}
	report.Notes = listAssumptions(footers)
	var totalRows int64
	for _, f := range footers {
		for _, group := range f.rowGroups {
			report.RowGroupRowCounts = append(report.RowGroupRowCounts, group.rowCount)
			totalRows += group.rowCount
		}
	}
	tasks := splitRowGroups(info.Files, footers, totalRows, len(scan.Sinks))
	if len(tasks) == 0 {
		return report, nil
	}
	for _, key := range scan.Keys {
		report.IsSorted = append(report.IsSorted, r.isSortedBy(key[0], footers))
	}

	workers := make([]worker, len(scan.Sinks))
	defer func() {
		for i := range workers {
			workers[i].closeFile()
		}
	}()
	// Task 0 calls readSample. It is scheduled first so that it runs concurrently with the scan
	// tasks.
	err = source.RunTasksInParallel(ctx, len(workers), len(tasks)+1, func(ctx context.Context, i, taskIndex int) (err error) {
		w := &workers[i]
		w.Reader = r
		w.info = info
		w.sink = scan.Sinks[i]
		if taskIndex == 0 {
			report.Sample, err = w.readSample(ctx, tasks[len(tasks)/2])
			return err
		}
		task := tasks[taskIndex-1]
		defer scan.Progress(task.endRow-task.startRow, totalRows)
		return source.WrapErrorWithPath(task.file.Path, w.runTask(ctx, task, scan.Keys))
	})
	return report, err
}

// splitRowGroups returns the scan tasks for files, whose metadata is footers. A remote row
// group is one task. A local row group is split into tasks of at least minTaskRows rows,
// targeting tasksPerWorker*workerCount tasks for totalRows rows.
func splitRowGroups(files []source.File, footers []*footer, totalRows int64, workerCount int) []scanTask {
	var tasks []scanTask
	for i, f := range footers {
		for g := range f.rowGroups {
			group := &f.rowGroups[g]
			taskCount := int64(1)
			if workerCount > 1 && !objstore.IsRemote(files[i].Path) {
				taskCount = max(min(group.rowCount/minTaskRows, group.rowCount*int64(tasksPerWorker*workerCount)/totalRows), 1)
			}
			for j := range taskCount {
				tasks = append(tasks, scanTask{
					file: files[i], footer: f, group: group,
					startRow: group.rowCount * j / taskCount, endRow: group.rowCount * (j + 1) / taskCount,
				})
			}
		}
	}
	return tasks
}

// isSortedBy estimates from the statistics in footers whether the files are sorted by
// column. It returns true if column is constant in a row group of at least batchRows rows
// and not constant in a different row group. Sorting produces this pattern when one key
// value fills an entire row group.
func (r *Reader) isSortedBy(column schema.Column, footers []*footer) bool {
	var hasConstantGroup, hasMixedGroup bool
	for _, f := range footers {
		if i := r.findLeaf(column, f); i >= 0 {
			for _, group := range f.rowGroups {
				hasConstantGroup = hasConstantGroup || group.chunks[i].isConstant && group.rowCount >= batchRows
				hasMixedGroup = hasMixedGroup || !group.chunks[i].isConstant
			}
		}
	}
	return hasConstantGroup && hasMixedGroup
}

// worker runs scanTasks on one goroutine and passes their batches to sink. It reuses its
// cursors and its open file across tasks.
type worker struct {
	*Reader
	info *source.Info
	sink source.Sink

	path    string
	object  objstore.Object
	deleted source.RowSet

	cursors []*cursor
	weights []int64
}

func (w *worker) openFile(ctx context.Context, file source.File) (err error) {
	if w.path == file.Path {
		return nil
	}
	w.closeFile()
	w.deleted, err = w.readDeletedRows(ctx, file)
	if err != nil {
		return err
	}
	w.object, err = w.store.Open(ctx, file)
	if err == nil {
		w.path = file.Path
	}
	return err
}

func (w *worker) closeFile() {
	if w.path != "" {
		w.object.Close()
		w.path = ""
	}
}

func (w *worker) resetCursor(i int, file io.ReaderAt, task scanTask, leaf, readAhead int) *cursor {
	for len(w.cursors) <= i {
		w.cursors = append(w.cursors, new(cursor))
	}
	w.cursors[i].resetToChunk(file, &task.footer.leaves[leaf], task.group.chunks[leaf], readAhead)
	return w.cursors[i]
}

func (w *worker) runTask(ctx context.Context, task scanTask, keys [][]schema.Column) error {
	if err := w.openFile(ctx, task.file); err != nil {
		return err
	}
	for k, key := range keys {
		cursors := make([]*cursor, len(key))
		for i, column := range key {
			var err error
			cursors[i], err = w.openCursor(i, task, column)
			if err != nil {
				return err
			}
		}
		send := func(batch *schema.Batch) error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return w.sink(k, batch)
		}
		var err error
		switch {
		case w.deleted == nil && !slices.ContainsFunc(cursors, func(c *cursor) bool { return c != nil }):
			err = send(&schema.Batch{RowCount: 1, Columns: w.newConstantColumns(task, key, cursors, 1), Weights: []int64{task.endRow - task.startRow}})
		case w.deleted == nil && len(key) == 1:
			err = w.readAggregatedCounts(cursors[0], task, send)
		default:
			err = w.readAlignedBatches(cursors, w.newConstantColumns(task, key, cursors, batchRows), task, send)
		}
		if err != nil && !errcode.IsClassified(err) && ctx.Err() == nil {
			return fmt.Errorf("column %s is corrupt: %w", strings.Join(schema.ListColumnNames(key), " or "), err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// newConstantColumns returns one vector for each column of key. If cursors[i] is nil, vector
// i has rowCount copies of the partition value of task.file, or of NULL. Otherwise vector i
// is empty.
func (w *worker) newConstantColumns(task scanTask, key []schema.Column, cursors []*cursor, rowCount int) []schema.Vector {
	columns := make([]schema.Vector, len(key))
	for i, c := range cursors {
		if c == nil {
			columns[i] = w.info.NewConstantVector(task.file, key[i], rowCount)
		}
	}
	return columns
}

// openCursor positions w.cursors[i] at the chunk of column in task.group, and returns that
// cursor. It returns nil if column is a partition column or is not stored in the file.
func (w *worker) openCursor(i int, task scanTask, column schema.Column) (*cursor, error) {
	if _, isPartition := w.info.GetPartitionValue(task.file, column); isPartition {
		return nil, nil
	}
	located, err := w.locateColumn(column, task.footer)
	if located.stored == nil || err != nil {
		return nil, err
	}
	leaf := located.stored.Storage.LeafIndex
	if values := task.group.chunks[leaf].valueCount; values != task.group.rowCount {
		return nil, fmt.Errorf("column %q is corrupt: it has %d values for %d rows", column.Name, values, task.group.rowCount)
	}
	readAhead := localReadAhead
	if objstore.IsRemote(task.file.Path) {
		readAhead = objstore.RemoteReadBytes
	}
	c := w.resetCursor(i, w.object, task, leaf, readAhead)
	c.toTable = located
	return c, nil
}

// readAggregatedCounts reads a single-column key from the pages of c that start in task's row
// range, and passes the batches to send without preserving row order. It emits NULL and each
// dictionary entry once, weighted by row count, so that each entry is hashed once.
func (w *worker) readAggregatedCounts(c *cursor, task scanTask, send func(*schema.Batch) error) error {
	if hasPage, err := c.hasPageStart(task.startRow, task.endRow); !hasPage || err != nil {
		return err // no page starts in the range, for example if the row group is one page
	}
	var nullCount int64
	w.weights = w.weights[:0]
	for row := int64(0); row < task.endRow; {
		valueCount, err := c.readDataHeader()
		if err != nil {
			return err
		}
		pageStart := row
		row += int64(valueCount)
		if pageStart < task.startRow {
			c.pages.skipBody()
			continue
		}
		if err := c.loadPage(valueCount); err != nil {
			return err
		}
		nullCount += int64(c.nullCount)
		if c.isDictionaryEncoded {
			if len(w.weights) == 0 {
				w.weights = schema.ResizeSlice(w.weights, c.dictionarySize)
				clear(w.weights)
			}
			err = c.indices.countValues(w.weights, valueCount-c.nullCount)
		} else {
			err = send(&schema.Batch{RowCount: valueCount - c.nullCount, Columns: []schema.Vector{c.plain.Vector}})
		}
		if err != nil {
			return err
		}
	}
	if len(w.weights) > 0 {
		if err := send(&schema.Batch{RowCount: len(w.weights), Columns: []schema.Vector{c.dictionary.Vector}, Weights: w.weights}); err != nil {
			return err
		}
	}
	null := schema.Vector{Type: c.toTable.table.Type}
	null.Append(schema.Value{Null: true})
	return send(&schema.Batch{RowCount: 1, Columns: []schema.Vector{null}, Weights: []int64{nullCount}})
}

// readAlignedBatches reads task's row range from cursors, and passes row-aligned batches to send.
// constants supplies the columns whose cursor is nil. A deleted row has weight 0.
func (w *worker) readAlignedBatches(cursors []*cursor, constants []schema.Vector, task scanTask, send func(*schema.Batch) error) error {
	batch := schema.Batch{Columns: constants}
	var stored []int
	for i, c := range cursors {
		if c == nil {
			continue
		}
		stored = append(stored, i)
		if err := c.skipRows(task.startRow); err != nil {
			return err
		}
	}
	for row := task.startRow; row < task.endRow; row += int64(batch.RowCount) {
		batch.RowCount = int(min(task.endRow-row, batchRows))
		for _, i := range stored {
			if err := cursors[i].ensurePage(); err != nil {
				return err
			}
			batch.RowCount = min(batch.RowCount, cursors[i].unreadRows)
		}
		for _, i := range stored {
			column, err := cursors[i].readRows(batch.RowCount)
			if err != nil {
				return err
			}
			batch.Columns[i] = *column
		}
		if w.deleted != nil {
			w.weights = schema.ResizeSlice(w.weights, batch.RowCount)
			for i := range w.weights {
				w.weights[i] = 1
				if w.deleted.Contains(uint64(task.group.firstRow + row + int64(i))) {
					w.weights[i] = 0
				}
			}
			batch.Weights = w.weights
		}
		if err := send(&batch); err != nil {
			return err
		}
	}
	return nil
}
