package workflow

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/profiler"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/parquet"
	"github.com/unskew/unskew/source/resolve"
	"github.com/unskew/unskew/source/rows"
	"github.com/unskew/unskew/stats"
	"github.com/unskew/unskew/workflow/access"
)

// maxSpooledBytes is the maximum size of a stream that is written to the server's disk.
const maxSpooledBytes = 64 << 30

// StreamRequest is a request to profile rows that the caller sends.
type StreamRequest struct {
	Keys        KeySet
	Destination Destination
	// Columns is set if Stream.NextBatch supplies the rows. Otherwise Stream.Read supplies the
	// bytes of a file, which is parsed with Options.
	Columns []schema.Column
	Options source.Options
	// Keep is true if the file is saved under access.Caller.LocalRoot, so that the table can be
	// joined later.
	Keep bool
	// Sample, if set, is an Arrow IPC stream of rows with all columns, for a stream that
	// contains only the key columns. It supplies the profile's Columns and RowSize.
	Sample []byte
	// WorkerCount is the number of scan goroutines, or 0 for one per CPU core.
	WorkerCount int
}

// Stream supplies the data of a StreamRequest, through either Read or NextBatch. Both return
// io.EOF only if the sender closed the stream cleanly. After any other error, no profile is
// stored.
type Stream interface {
	io.Reader
	// NextBatch returns the next batch of rows, with every column in StreamRequest.Columns. The
	// batch is valid until the next call.
	NextBatch() (*schema.Batch, error)
}

// ProfileStream profiles request.Keys in stream, and publishes a revision for each key to
// request.Destination.
func (w *Workflow) ProfileStream(ctx context.Context, caller *access.Caller, request StreamRequest, stream Stream) (*ProfileResult, error) {
	if err := cmp.Or(request.Destination.validate(caller), request.Keys.validate()); err != nil {
		return nil, err
	}
	task := w.newStreamTask(caller, request, stream)
	if request.Keep {
		return task.saveAndProfileUpload(ctx, caller)
	}
	if !request.Destination.DryRun {
		// CheckSource detects an unwritable registry before the stream is scanned.
		if err := w.registry.CheckSource(request.Destination.Table, ""); err != nil {
			return nil, err
		}
	}
	scanned, err := task.scanStream(ctx)
	if err != nil {
		return nil, err
	}
	return w.publishProfiles(ctx, publication{Destination: request.Destination}, scanned)
}

// EncodeStream profiles request.Keys in stream, and returns one serialized profile per key,
// for use as InputRequest.EncodedProfile. It stores nothing, and ignores request.Destination
// and request.Keep.
func (w *Workflow) EncodeStream(ctx context.Context, caller *access.Caller, request StreamRequest, stream Stream) ([][]byte, error) {
	if err := request.Keys.validate(); err != nil {
		return nil, err
	}
	scanned, err := w.newStreamTask(caller, request, stream).scanStream(ctx)
	if err != nil {
		return nil, err
	}
	encoded := make([][]byte, len(scanned.Profiles))
	for i, profile := range scanned.Profiles {
		encoded[i], err = profile.MarshalBinary()
		if err != nil {
			return nil, err
		}
	}
	return encoded, nil
}

// streamTask contains a validated StreamRequest and the stream that supplies its rows.
type streamTask struct {
	*Workflow
	request StreamRequest
	stream  *monitoredStream
}

func (w *Workflow) newStreamTask(caller *access.Caller, request StreamRequest, stream Stream) *streamTask {
	request.Options = completeReadOptions(request.Options, caller, request.Keys.Keys...)
	return &streamTask{Workflow: w, request: request, stream: &monitoredStream{stream: stream}}
}

func (t *streamTask) scanStream(ctx context.Context) (*profiler.Result, error) {
	table, err := t.openStream(ctx)
	if err != nil {
		return nil, t.stream.selectError(err)
	}
	defer table.Close()
	return t.scanTable(ctx, table)
}

func (t *streamTask) openStream(ctx context.Context) (source.Table, error) {
	if len(t.request.Columns) > 0 {
		if len(t.request.Options.Where) > 0 {
			return nil, errcode.Invalid.Errorf("%s selects partitions, and a stream of rows has none", option.Where)
		}
		evaluation, err := t.request.Options.ParseEvaluation()
		return rows.New(t.request.Columns, evaluation, t.stream.NextBatch), err
	}
	data := bufio.NewReader(t.stream)
	magic, _ := data.Peek(len(parquet.Magic)) // the next read of data returns any Peek error again
	t.stream.isSpooled = string(magic) == parquet.Magic || t.request.Options.Format == "parquet"
	return resolve.OpenStream(ctx, data, t.request.Options)
}

// scanTable profiles table, which reads its rows from the stream, and then drains the
// stream.
func (t *streamTask) scanTable(ctx context.Context, table source.Table) (*profiler.Result, error) {
	if err := checkOptionsMatchFormat(t.request.Options, table); err != nil {
		return nil, err
	}
	scanned, err := profiler.ProfileTable(ctx, table, profiler.Request{Keys: t.request.Keys.toProfilerKeys(), Workers: t.request.WorkerCount})
	if err == nil {
		// A reader can stop at its format's end marker before the stream ends. Draining the stream
		// detects a later failure of the sender.
		_, err = io.Copy(io.Discard, t.stream)
	}
	if err := t.stream.selectError(err); err != nil {
		return nil, err
	}
	t.recordProfiledRows(scanned)
	if err := applySample(ctx, t.request.Sample, scanned.Profiles); err != nil {
		return nil, fmt.Errorf("the sample: %w", err)
	}
	return scanned, nil
}

// applySample sets Columns and RowSize in each of profiles from sample, an Arrow IPC stream.
// It does nothing if sample is empty.
func applySample(ctx context.Context, sample []byte, profiles []*stats.Profile) error {
	if len(sample) == 0 {
		return nil
	}
	table, err := resolve.OpenStream(ctx, bytes.NewReader(sample), source.Options{Format: "arrow"})
	if err != nil {
		return err
	}
	defer table.Close()
	request := profiler.Request{Workers: 1}
	for _, profile := range profiles {
		request.Keys = append(request.Keys, profiler.Key{Columns: schema.ListColumnNames(profile.Key)})
	}
	scanned, err := profiler.ProfileTable(ctx, table, request)
	if err != nil {
		return err
	}
	for i, sampled := range scanned.Profiles {
		profiles[i].Columns = sampled.Columns
		profiles[i].RowSize = sampled.RowSize
	}
	return nil
}

// monitoredStream is a Stream that records its final error, and enforces maxSpooledBytes.
type monitoredStream struct {
	stream    Stream
	isSpooled bool
	byteCount int64
	// endErr is nil until the stream ends, and then io.EOF or the error that ended it.
	endErr error
}

func (s *monitoredStream) Read(buffer []byte) (int, error) {
	if s.endErr != nil {
		return 0, s.endErr
	}
	var n int
	n, s.endErr = s.stream.Read(buffer)
	s.byteCount += int64(n)
	if s.isSpooled && s.byteCount > maxSpooledBytes {
		s.endErr = errcode.Limit.Errorf("the upload exceeds the limit of %d GiB for Parquet and kept files; put it under the data root", maxSpooledBytes>>30)
	}
	return n, s.endErr
}

func (s *monitoredStream) NextBatch() (batch *schema.Batch, err error) {
	if s.endErr == nil {
		batch, s.endErr = s.stream.NextBatch()
	}
	return batch, s.endErr
}

// selectError returns s.endErr if the stream failed, and otherwise err. The stream's error
// takes precedence because a format reader reports it as truncated data.
func (s *monitoredStream) selectError(err error) error {
	if s.endErr != nil && !errors.Is(s.endErr, io.EOF) {
		return s.endErr
	}
	return err
}
