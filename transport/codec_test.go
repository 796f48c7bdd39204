package transport

import (
	"bytes"
	"testing"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"

	"replicator/internal/links/linkpb"
)

func TestChunksAreSentAsProtobufWouldSendThem(t *testing.T) {
	for _, size := range []int{0, 1, 127, 128, 128 << 10} {
		chunk := &linkpb.Chunk{Data: bytes.Repeat([]byte{7}, size)}
		got, err := newCodec().Marshal(chunk)
		if want, _ := proto.Marshal(chunk); err != nil || !bytes.Equal(got.Materialize(), want) {
			t.Errorf("a chunk of %d bytes is sent as %d, not %d: %v", size, got.Len(), len(want), err)
		}
	}
}

func FuzzChunksAreReadAsProtobufWouldReadThem(f *testing.F) {
	for _, sent := range []string{
		"", "\x0a", "\x0a\x00", "\x0a\x03abc", "\x0a\x04abc", "\x0a\x01a\x0a\x01b", "\x0a\x01a\x10\x01", "\x12\x01a", "\x08\x01", "\x0a\xff",
	} {
		f.Add([]byte(sent))
	}
	f.Fuzz(func(t *testing.T, sent []byte) {
		var got, want linkpb.Chunk
		frames := bytes.Clone(sent)
		err := newCodec().Unmarshal(mem.BufferSlice{mem.SliceBuffer(frames[:len(sent)/2]), mem.SliceBuffer(frames[len(sent)/2:])}, &got)
		clear(frames) // gRPC uses them again
		if wantErr := proto.Unmarshal(sent, &want); (err == nil) != (wantErr == nil) || err == nil && !proto.Equal(&got, &want) {
			t.Errorf("%q is read as %v, %v; want %v, %v", sent, &got, err, &want, wantErr)
		}
	})
}
