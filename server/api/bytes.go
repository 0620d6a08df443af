package api

import (
	"bytes"
	"encoding/binary"
	"io"

	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"

	pb "github.com/unskew/unskew/proto/unskew/v1"
)

// StreamReader is an io.Reader that concatenates the payloads of a gRPC client stream. Read
// returns io.EOF only if the client half-closed the stream without an error.
type StreamReader struct {
	// Next receives the next stream message and returns a reader of its payload, or io.EOF at
	// the end of the stream.
	Next    func() (io.Reader, error)
	pending io.Reader
	err     error
}

func (r *StreamReader) Read(p []byte) (int, error) {
	for r.err == nil {
		if r.pending != nil {
			if n, _ := r.pending.Read(p); n > 0 || len(p) == 0 { // pending is in memory, so its only error is io.EOF
				return n, nil
			}
		}
		r.pending, r.err = r.Next()
	}
	return 0, r.err
}

// RowMessage is a StreamRowsRequest for RecvMsg. With NewCodec, a message that contains only
// the data field is read directly from the transport's buffers, which avoids two copies and
// their allocations.
type RowMessage struct {
	pb.StreamRowsRequest
	transportData *mem.Reader
}

// OpenData returns a reader of the message's data field, and the field's length in bytes.
// The data can be read only once.
func (m *RowMessage) OpenData() (io.Reader, int) {
	if m.transportData != nil {
		return m.transportData, m.transportData.Remaining()
	}
	return bytes.NewReader(m.Data), len(m.Data)
}

// NewCodec returns gRPC's protobuf codec, with a zero-copy path for a RowMessage.
func NewCodec() encoding.CodecV2 { return codec{encoding.GetCodecV2(proto.Name)} }

type codec struct{ encoding.CodecV2 }

// dataField is the field number of StreamRowsRequest.data.
const dataField = 2

func (c codec) Unmarshal(wire mem.BufferSlice, target any) error {
	m, ok := target.(*RowMessage)
	if !ok {
		return c.CodecV2.Unmarshal(wire, target)
	}
	r := wire.Reader()
	tag, _ := binary.ReadUvarint(r)
	size, err := binary.ReadUvarint(r)
	if err == nil && tag == protowire.EncodeTag(dataField, protowire.BytesType) && size == uint64(r.Remaining()) {
		m.transportData = r
		return nil
	}
	r.Close()
	return c.CodecV2.Unmarshal(wire, &m.StreamRowsRequest)
}
