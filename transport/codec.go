package transport

import (
	"bytes"

	"google.golang.org/grpc/encoding"
	protocodec "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"replicator/internal/links/linkpb"
)

// socketBuffer lets one system call move a whole chunk.
const socketBuffer = 256 << 10

// chunkData is the number of linkpb.Chunk's only field.
const chunkData = 1

// chunkCodec sends the same bytes as gRPC's own codec, which would clear a buffer
// of 1 MiB for each chunk at both ends, and copy the chunk three times.
type chunkCodec struct{ encoding.CodecV2 }

func newCodec() chunkCodec { return chunkCodec{encoding.GetCodecV2(protocodec.Name)} }

// Marshal lends a chunk's data to gRPC, which is safe because batches never change.
func (c chunkCodec) Marshal(v any) (mem.BufferSlice, error) {
	chunk, ok := v.(*linkpb.Chunk)
	if !ok || len(chunk.GetData()) == 0 {
		return c.CodecV2.Marshal(v)
	}
	header := protowire.AppendVarint(protowire.AppendTag(nil, chunkData, protowire.BytesType), uint64(len(chunk.GetData())))
	return mem.BufferSlice{mem.SliceBuffer(header), mem.SliceBuffer(chunk.GetData())}, nil
}

func (c chunkCodec) Unmarshal(data mem.BufferSlice, v any) error {
	chunk, ok := v.(*linkpb.Chunk)
	if !ok {
		return c.CodecV2.Unmarshal(data, v)
	}
	frames := make([][]byte, len(data))
	for i, frame := range data {
		frames[i] = frame.ReadOnlyData()
	}
	whole := bytes.Join(frames, nil) // unlike Materialize, it does not clear the memory first
	if number, kind, n := protowire.ConsumeTag(whole); number == chunkData && kind == protowire.BytesType {
		if value, m := protowire.ConsumeBytes(whole[n:]); n+m == len(whole) {
			chunk.Reset()
			chunk.Data = value
			return nil
		}
	}
	return proto.Unmarshal(whole, chunk)
}
