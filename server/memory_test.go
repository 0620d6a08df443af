package server_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/pprof"
	"sync"
	"testing"

	"google.golang.org/grpc"

	"github.com/unskew/unskew/internal/testutil"
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/server"
)

// oneWorkerBytes and fourWorkersBytes are the memory limits, in docs/limits.md, of a row
// stream with one and with four scan goroutines.
const oneWorkerBytes, fourWorkersBytes = 16 << 20, 48 << 20

// messageRows is the row count per message, for a message size of about 1 MiB.
const messageRows = 16000

// generateHighCardinalityRows returns messageRows CSV rows that maximize a sketch's memory:
// 8,000 keys each have over 0.01% of the rows, and the other keys are unique.
func generateHighCardinalityRows(r *rand.Rand) []byte {
	var text bytes.Buffer
	for range messageRows {
		key := r.Uint64()
		if r.IntN(10) > 0 {
			key %= 8000
		}
		fmt.Fprintf(&text, "%064d\n", key)
	}
	return text.Bytes()
}

type rowStream struct {
	grpc.ClientStreamingClient[pb.StreamRowsRequest, pb.ProfileResponse]
	rows int64
}

func openStreams(t *testing.T, n int) []*rowStream {
	cores := runtime.GOMAXPROCS(4)
	t.Cleanup(func() { runtime.GOMAXPROCS(cores) })
	s, streams := startServer(t, server.Config{}), make([]*rowStream, n)
	for i := range streams {
		streams[i] = &rowStream{ClientStreamingClient: testutil.Must(s.StreamRows(t.Context()))}
		testutil.RequireNoError(t, streams[i].Send(&pb.StreamRowsRequest{Header: newStreamHeader(fmt.Sprint("t", i)), Data: []byte("k\n")}))
		// Wait for handler i to start, because a stream's worker count depends on the order in which
		// the handlers start.
		waitUntil(t, func() bool { return countStreamHandlers(t) > i })
	}
	return streams
}

// countStreamHandlers returns the number of goroutines that are scanning a row stream.
func countStreamHandlers(t *testing.T) int {
	var stacks bytes.Buffer
	testutil.RequireNoError(t, pprof.Lookup("goroutine").WriteTo(&stacks, 2))
	return bytes.Count(stacks.Bytes(), []byte("(*Service).profileRows("))
}

func (s *rowStream) sendMessages(t *testing.T, messages int) {
	for r := rand.New(rand.NewPCG(1, 1)); messages > 0; messages-- {
		if err := s.Send(&pb.StreamRowsRequest{Data: generateHighCardinalityRows(r)}); err != nil {
			t.Error(err)
		}
		s.rows += messageRows
	}
}

func (s *rowStream) closeAndAssertRows(t *testing.T) {
	if reply, err := s.CloseAndRecv(); err != nil || reply.Profiles[0].Rows != s.rows {
		t.Errorf("unexpected result: %.200v, %v; expected %d rows", reply, err, s.rows)
	}
}

func measureLiveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // sync.Pool releases its items only at the second collection
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc + stats.StackInuse)
}

// assertRetainedBytes waits until the live heap and stack bytes, minus the baseline before,
// are at most maxBytesPerStream for each stream. Until the streams are idle, the heap also
// contains the client's buffers and uncollected garbage. inFlight reserves 3 MiB per stream
// for one flow-control window and one message.
func assertRetainedBytes(t *testing.T, before int64, streams, maxBytesPerStream int64) {
	t.Helper()
	const inFlight = 3 << 20
	var retainedBytes int64
	defer func() { t.Logf("%d streams: %d KiB each", streams, retainedBytes>>10) }()
	waitUntil(t, func() bool {
		retainedBytes = (measureLiveBytes() - before) / streams
		return retainedBytes+inFlight <= maxBytesPerStream
	})
}

func TestOneStreamStaysWithinMemoryLimit(t *testing.T) {
	stream, before := openStreams(t, 1)[0], measureLiveBytes()
	stream.sendMessages(t, 56)
	assertRetainedBytes(t, before, 1, fourWorkersBytes)
	stream.closeAndAssertRows(t)
}

func TestSixtyFourStreamsStayWithinMemoryLimit(t *testing.T) {
	streams := openStreams(t, 64)
	forEachStream := func(action func(*rowStream)) {
		var clients sync.WaitGroup
		for _, stream := range streams {
			clients.Go(func() { action(stream) })
		}
		clients.Wait()
	}
	before := measureLiveBytes()
	streams[63].sendMessages(t, 24)
	assertRetainedBytes(t, before, 1, oneWorkerBytes)
	forEachStream(func(s *rowStream) { s.sendMessages(t, 2) })
	assertRetainedBytes(t, before, 64, oneWorkerBytes)
	forEachStream(func(s *rowStream) { s.closeAndAssertRows(t) })
}
