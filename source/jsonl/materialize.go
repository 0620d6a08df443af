package jsonl

import (
	"context"
	"runtime"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/tidwall/gjson"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/source"
	arrowsource "github.com/unskew/unskew/source/arrow"
)

// WriteParquet writes the rows of info.Files as Parquet files in scratchDirectory. It reads
// the input twice, first to infer the schema, because a new field can appear on any line.
// Objects are written as structs, and arrays as JSON text.
func (r *Reader) WriteParquet(ctx context.Context, info *source.Info, scratchDirectory string) ([]source.MaterializedFile, error) {
	if len(info.Files) == 0 {
		return nil, errcode.Invalid.Errorf("a stream of JSON Lines cannot be joined; save it as a file")
	}
	workers := runtime.GOMAXPROCS(0)
	roots := make([]schemaNode, workers)
	_, err := r.readLines(ctx, info, workers, true, func(int64) {}, func(_ source.File, worker int) func(*lineBatch) error {
		return func(batch *lineBatch) error {
			for _, line := range batch.lines {
				if err := roots[worker].addLine(line); err != nil {
					return err
				}
			}
			return nil
		}
	})
	if err != nil {
		return nil, err
	}
	var root schemaNode
	root.mergeNode(&r.root)
	for i := range roots {
		root.mergeNode(&roots[i])
	}
	return r.writeFiles(ctx, info, &root, scratchDirectory)
}

// writeFiles converts info.Files to Parquet files with the schema root in scratchDirectory.
// It writes one file for each pair of worker and input file.
func (r *Reader) writeFiles(ctx context.Context, info *source.Info, root *schemaNode, scratchDirectory string) (files []source.MaterializedFile, err error) {
	schema := arrow.NewSchema(root.convertToArrowFields(), nil)
	workers := runtime.GOMAXPROCS(0)
	spools := make([]*arrowsource.Spool, workers)
	var mu sync.Mutex
	closeSpool := func(worker int) {
		if spools[worker] != nil {
			file, closeErr := spools[worker].Close()
			mu.Lock()
			defer mu.Unlock()
			files = append(files, file)
			if err == nil {
				err = closeErr
			}
		}
	}
	_, readErr := r.readLines(ctx, info, workers, true, func(int64) {}, func(file source.File, worker int) func(*lineBatch) error {
		closeSpool(worker)
		spools[worker] = arrowsource.NewSpool(schema, scratchDirectory, info.MapPartitionValues(file))
		builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
		return func(batch *lineBatch) error {
			for _, line := range batch.lines {
				root.appendObject(builder.Field, gjson.Parse(line))
			}
			return spools[worker].Write(builder.NewRecordBatch())
		}
	})
	for worker := range spools {
		closeSpool(worker)
	}
	if readErr != nil {
		return nil, readErr
	}
	return files, err
}

// appendObject appends the value of each of n.fields in object to the builder that
// getBuilder returns for the field's index. If object repeats a name, the first value is
// used, as in Scan.
func (n *schemaNode) appendObject(getBuilder func(int) array.Builder, object gjson.Result) {
	values := make([]gjson.Result, len(n.fields))
	object.ForEach(func(name, value gjson.Result) bool {
		if i, ok := n.indexByName[name.Str]; ok && !values[i].Exists() {
			values[i] = value
		}
		return true
	})
	for i, value := range values {
		if value.Type == gjson.Null {
			getBuilder(i).AppendNull()
			continue
		}
		switch b := getBuilder(i).(type) {
		case *array.StringBuilder:
			b.Append(convertValue(value).Text)
		case *array.StructBuilder:
			b.Append(true)
			n.fields[i].appendObject(b.FieldBuilder, value)
		}
	}
}
