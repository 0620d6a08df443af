package text

import (
	"context"
	"io"
	"sync/atomic"

	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/objstore"
)

// FileSet opens the files of a text table from Store. If Stream is set, FileSet reads only
// Stream.
type FileSet struct {
	Store    *objstore.Store
	Encoding string
	Stream   *Input
}

// VisitFunc processes file, which is open as in. It has exclusive use of the workers at
// workerIndices, which are consecutive, until it returns.
type VisitFunc func(ctx context.Context, file source.File, in *Input, workerIndices []int) error

// VisitHeads opens info.Files concurrently, and calls visit with each file's index and
// Input. It disables read-ahead, so visit should read only the start of the file.
func (f *FileSet) VisitHeads(ctx context.Context, info *source.Info, visit func(i int, in *Input) error) error {
	if f.Stream != nil {
		return source.WrapErrorWithPath(info.GetDisplayName(), visit(0, f.Stream))
	}
	return source.RunTasksInParallel(ctx, objstore.ChooseReaderCount(info.Files), len(info.Files), func(ctx context.Context, _, i int) error {
		return f.runWithFileInput(ctx, info.Files[i], 0, func(in *Input) error { return visit(i, in) })
	})
}

// VisitFiles calls visit for each of info.Files, and reports whether any file is compressed.
// A file of at least blockBytes is assigned all workerCount workers if it is the only file,
// or if its size exceeds 1.5 times the total size divided by workerCount. Each remaining
// file is assigned one worker.
func (f *FileSet) VisitFiles(ctx context.Context, info *source.Info, workerCount int, visit VisitFunc) (compressed bool, err error) {
	allWorkers := make([]int, workerCount)
	for i := range allWorkers {
		allWorkers[i] = i
	}
	if f.Stream != nil {
		defer f.Stream.close()
		return false, source.WrapErrorWithPath(info.GetDisplayName(), visit(ctx, source.File{}, f.Stream, allWorkers))
	}
	var anyCompressed atomic.Bool
	visitFile := func(ctx context.Context, file source.File, workerIndices []int) error {
		return f.runWithFileInput(ctx, file, objstore.RemoteReadBytes, func(in *Input) error {
			anyCompressed.CompareAndSwap(false, in.Compressed)
			return visit(ctx, file, in, workerIndices)
		})
	}
	var smallFiles []source.File
	bytesPerWorker := info.SumFileSizes() / int64(workerCount)
	for _, file := range info.Files {
		if file.Size <= bytesPerWorker*3/2 && len(info.Files) > 1 || file.Size < blockBytes {
			smallFiles = append(smallFiles, file)
		} else if err := visitFile(ctx, file, allWorkers); err != nil {
			return false, err
		}
	}
	err = source.RunTasksInParallel(ctx, workerCount, len(smallFiles), func(ctx context.Context, worker, i int) error {
		return visitFile(ctx, smallFiles[i], allWorkers[worker:worker+1])
	})
	return anyCompressed.Load(), err
}

// runWithFileInput opens file, calls use with its Input, and closes the file. It reads a remote
// file in requests of requestBytes bytes. A requestBytes of 0 disables read-ahead.
func (f *FileSet) runWithFileInput(ctx context.Context, file source.File, requestBytes int, use func(*Input) error) error {
	object, err := f.Store.Open(ctx, file)
	if err != nil {
		return err
	}
	defer object.Close()
	if !objstore.IsRemote(file.Path) {
		requestBytes = 0
	}
	in, err := newInput(io.NewSectionReader(fullReader{object}, 0, file.Size), f.Encoding, int(min(int64(requestBytes), file.Size)))
	if err != nil {
		return source.WrapErrorWithPath(file.Path, err)
	}
	defer in.close()
	return source.WrapErrorWithPath(file.Path, use(in))
}

// fullReader is an io.ReaderAt that reports a short read as truncation instead of io.EOF, so
// that a file shorter than its listed size is an error.
type fullReader struct{ io.ReaderAt }

func (e fullReader) ReadAt(p []byte, offset int64) (int, error) {
	if err := objstore.ReadFull(e.ReaderAt, p, offset); err != nil {
		return 0, err
	}
	return len(p), nil
}
