package resolve

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/scratch"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/text"
	"github.com/unskew/unskew/stats"
)

// OpenStream returns a Table that reads stream. If options.Format is empty, the format is
// detected from the first bytes. To signal truncation, stream must return an error other
// than io.EOF.
func OpenStream(ctx context.Context, stream io.Reader, options source.Options) (source.Table, error) {
	evaluation, err := options.ParseEvaluation()
	info := source.Info{Evaluation: evaluation}
	if err := cmp.Or(err, info.FilterPartitions(options.Where)); err != nil {
		return nil, err
	}
	buffered := bufio.NewReader(stream)
	magic, err := buffered.Peek(magicBytes)
	if err != nil && err != io.EOF {
		return nil, source.WrapErrorWithPath(info.GetDisplayName(), err)
	}
	info.Origin.Format = cmp.Or(options.Format, detectFormatByMagic(magic))
	format, _ := findFileFormat(info.Origin.Format) // the error is ignored, because openTextStream reports an unknown format name
	var reader source.FileReader
	switch {
	case len(format.magicNumbers) == 0:
		reader, err = openTextStream(ctx, buffered, &info, options)
	case format.openStream != nil:
		reader, err = format.openStream(ctx, buffered, &info, options)
	default:
		return spoolStream(ctx, buffered, format.name, options)
	}
	if err != nil {
		return nil, err
	}
	return source.NewTable(info, reader, nil), nil
}

func openTextStream(ctx context.Context, stream io.Reader, info *source.Info, options source.Options) (source.FileReader, error) {
	in, err := text.NewInput(stream, options.Encoding)
	if err != nil {
		return nil, source.WrapErrorWithPath(info.GetDisplayName(), err)
	}
	if info.Origin.Format == "" {
		info.Origin.Format = detectTextFormat(in)
	}
	format, err := findFileFormat(info.Origin.Format)
	if err != nil {
		return nil, err
	}
	return format.open(ctx, &text.FileSet{Stream: in}, info, options)
}

// spoolStream copies stream to a temporary file, and opens the file as a table in the format
// formatName. It is used for formats that require random access, such as Parquet.
func spoolStream(ctx context.Context, stream io.Reader, formatName string, options source.Options) (source.Table, error) {
	file, reserved, err := scratch.CreateFile(os.TempDir())
	if err != nil {
		return nil, source.WrapScratchError(err)
	}
	t := &spooledTable{reservation: reserved}
	_, err = io.Copy(file, stream)
	if err := cmp.Or(err, file.Close()); err != nil {
		return nil, errors.Join(source.WrapErrorWithPath("the input", err), t.Close())
	}
	options.Format = formatName
	options.Roots = nil
	t.Table, err = Open(ctx, reserved.Path, options)
	if err != nil {
		return nil, errors.Join(t.redactPath(err), t.Close())
	}
	t.info = *t.Table.Info()
	t.info.Origin = stats.Origin{Format: formatName}
	t.info.Files = nil
	return t, nil
}

// spooledTable is a source.Table that reads a temporary copy of a stream. Its info has no
// Files and no Origin.Source, like that of any stream.
type spooledTable struct {
	source.Table
	reservation *scratch.Reservation
	info        source.Info
}

func (t *spooledTable) Info() *source.Info { return &t.info }

func (t *spooledTable) Scan(ctx context.Context, scan source.Scan) (source.Report, error) {
	report, err := t.Table.Scan(ctx, scan)
	return report, t.redactPath(err)
}

func (t *spooledTable) Close() error { return t.reservation.Remove() }

// redactPath replaces the temporary file's path in err's message with "the input". It
// returns an errcode.Internal error unchanged.
func (t *spooledTable) redactPath(err error) error {
	if err == nil || errcode.ClassifyError(err) == errcode.Internal || !strings.Contains(err.Error(), t.reservation.Path) {
		return err
	}
	return errcode.ClassifyError(err).Errorf("%s", strings.ReplaceAll(err.Error(), t.reservation.Path, "the input"))
}
