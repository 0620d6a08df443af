package gateway

import (
	"sync"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	pb "github.com/unskew/unskew/proto/unskew/v1"
)

// newMarshaler returns a protojson marshaler that emits unpopulated fields and, unlike
// grpc-gateway's default, rejects unknown fields.
func newMarshaler() runtime.Marshaler {
	return &runtime.HTTPBodyMarshaler{Marshaler: &cachingMarshaler{
		JSONPb: runtime.JSONPb{MarshalOptions: protojson.MarshalOptions{EmitUnpopulated: true}},
	}}
}

// maxCacheBytes is the total size, in bytes, of keys and values above which a
// cachingMarshaler clears jsonByWire.
const maxCacheBytes = 4 << 20

// cachingMarshaler caches the JSON of recent pb.Profile replies, because JSON encoding
// dominates the latency of GetHotKeys. The cache key is the message's complete binary
// encoding, so an entry cannot be stale.
type cachingMarshaler struct {
	runtime.JSONPb
	mu          sync.Mutex
	jsonByWire  map[string][]byte
	cachedBytes int
}

func (m *cachingMarshaler) Marshal(reply any) ([]byte, error) {
	p, ok := reply.(*pb.Profile)
	if !ok {
		return m.JSONPb.Marshal(reply)
	}
	wire, err := proto.Marshal(p)
	m.mu.Lock()
	text := m.jsonByWire[string(wire)]
	m.mu.Unlock()
	if text != nil || err != nil {
		return text, err
	}
	text, err = m.JSONPb.Marshal(p)
	if err != nil || len(text) > maxCacheBytes {
		return text, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.jsonByWire == nil || m.cachedBytes > maxCacheBytes {
		m.jsonByWire = make(map[string][]byte)
		m.cachedBytes = 0
	}
	m.jsonByWire[string(wire)] = text
	m.cachedBytes += len(wire) + len(text)
	return text, nil
}
