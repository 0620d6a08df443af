package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	pb "github.com/unskew/unskew/proto/unskew/v1"
)

const (
	batchRows  = 1 << 16
	roundCount = 5
)

var benchmarkKeys = []*pb.Key{{Columns: []string{"k"}}}

// newZipfGenerator returns a Zipf generator over 5 million keys, with exponent 1.1 and a fixed
// seed.
func newZipfGenerator() *rand.Zipf {
	return rand.NewZipf(rand.New(rand.NewPCG(1, 1)), 1.1, 1, 5_000_000)
}

// encodeArrowStream returns an Arrow IPC stream of rowCount rows, with the key column k and
// payloadColumnCount int64 columns. k is a string if isTextKey is set, and otherwise an
// int64.
func encodeArrowStream(rowCount int, isTextKey bool, payloadColumnCount int) ([]byte, error) {
	fields := []arrow.Field{{Name: "k", Type: arrow.PrimitiveTypes.Int64}}
	if isTextKey {
		fields[0].Type = arrow.BinaryTypes.String
	}
	for i := range payloadColumnCount {
		fields = append(fields, arrow.Field{Name: fmt.Sprint("c", i), Type: arrow.PrimitiveTypes.Int64})
	}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
	var stream bytes.Buffer
	w := ipc.NewWriter(&stream, ipc.WithSchema(builder.Schema()))
	keys := newZipfGenerator()
	for row := range rowCount {
		if key := keys.Uint64(); isTextKey {
			builder.Field(0).(*array.StringBuilder).Append(fmt.Sprintf("CUST%07d", key))
		} else {
			builder.Field(0).(*array.Int64Builder).Append(int64(key))
		}
		for _, other := range builder.Fields()[1:] {
			other.(*array.Int64Builder).Append(int64(row))
		}
		if (row+1)%batchRows == 0 || row+1 == rowCount {
			if err := w.Write(builder.NewRecordBatch()); err != nil {
				return nil, err
			}
		}
	}
	err := w.Close()
	return stream.Bytes(), err
}

func measureStreamThroughput(ctx context.Context, realServer, discardServer *serverProcess, rowCount int) error {
	for _, table := range []struct {
		name               string
		isTextKey          bool
		payloadColumnCount int
	}{
		{"int64 key among 4 columns", false, 3}, {"text key among 4 columns", true, 3},
		{"int64 key alone", false, 0}, {"text key alone", true, 0},
	} {
		data, err := encodeArrowStream(rowCount, table.isTextKey, table.payloadColumnCount)
		if err != nil {
			return err
		}
		header := &pb.StreamHeader{Table: "streamed", Keys: benchmarkKeys, Options: &pb.ReadOptions{Format: "arrow"}}
		rates := map[*serverProcess][]float64{}
		for range roundCount {
			for _, target := range []*serverProcess{realServer, discardServer} {
				start := time.Now()
				reply, err := target.Stream(ctx, header, func(w io.Writer) error {
					_, err := w.Write(data)
					return err
				})
				if err != nil {
					return err
				}
				if target == realServer && reply.Profiles[0].Rows != int64(rowCount) {
					return fmt.Errorf("%d rows were sent and %d counted", rowCount, reply.Profiles[0].Rows)
				}
				rates[target] = append(rates[target], float64(rowCount)/1e6/time.Since(start).Seconds())
			}
		}
		realRate, discardRate := computeQuantile(rates[realServer], 0.5), computeQuantile(rates[discardServer], 0.5)
		fmt.Printf("| Arrow rows over gRPC, %s | %.1fM rows/s | a server that discards them | %.1fM rows/s | %.2f |\n", table.name, realRate, discardRate, realRate/discardRate)
	}
	return nil
}

func computeQuantile(values []float64, q float64) float64 {
	slices.Sort(values)
	return values[int(q*float64(len(values)))]
}
