package transport

import (
	"bytes"

	"google.golang.org/grpc/encoding"
	protocodec "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// MaxBatch is the size of the largest batch, in bytes. Send anything longer in pieces.
const MaxBatch = 1 << 20

// The service is that of proto/replicator/link/v1/link.proto.
const (
	service     = "replicator.link.v1.Link"
	pullMethod  = "Pull"
	watchMethod = "Watch"
	// chunkData is the number of the only field of the message Chunk.
	chunkData = 1
	// maxMessage leaves room for that field's tag and length.
	maxMessage = MaxBatch + 4
	// socketBuffer lets one system call move a whole batch of the usual size.
	socketBuffer = 256 << 10
)

// message is a request, a batch or a heartbeat. A batch travels inside a Chunk, and the others as they are.
type message struct {
	data    []byte
	isBatch bool
}

// codec leaves all but a *message to gRPC's own codec. For a batch, that one would clear a
// buffer of 1 MiB at both ends, and copy the batch three times.
type codec struct{ encoding.CodecV2 }

func newCodec() codec { return codec{encoding.GetCodecV2(protocodec.Name)} }

// Marshal lends a message's data to gRPC, and does not copy it.
func (c codec) Marshal(v any) (mem.BufferSlice, error) {
	m, ok := v.(*message)
	switch {
	case !ok:
		return c.CodecV2.Marshal(v)
	case !m.isBatch || len(m.data) == 0:
		return mem.BufferSlice{mem.SliceBuffer(m.data)}, nil
	}
	header := protowire.AppendVarint(protowire.AppendTag(nil, chunkData, protowire.BytesType), uint64(len(m.data)))
	return mem.BufferSlice{mem.SliceBuffer(header), mem.SliceBuffer(m.data)}, nil
}

// Unmarshal copies a message once, out of the frames that gRPC will use again.
func (c codec) Unmarshal(data mem.BufferSlice, v any) error {
	m, ok := v.(*message)
	if !ok {
		return c.CodecV2.Unmarshal(data, v)
	}
	frames := make([][]byte, len(data))
	for i, frame := range data {
		frames[i] = frame.ReadOnlyData()
	}
	m.data = bytes.Join(frames, nil) // unlike Materialize, it does not clear the memory first
	if !m.isBatch {
		return nil
	}
	if number, kind, n := protowire.ConsumeTag(m.data); number == chunkData && kind == protowire.BytesType {
		if value, size := protowire.ConsumeBytes(m.data[n:]); n+size == len(m.data) {
			m.data = value
			return nil
		}
	}
	var chunk wrapperspb.BytesValue // it has the same field as Chunk
	err := proto.Unmarshal(m.data, &chunk)
	m.data = chunk.GetValue()
	return err
}
