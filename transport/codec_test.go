package transport

import (
	"bytes"
	"testing"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

func TestABatchIsSentAsProtobufWouldSendItButNotCopied(t *testing.T) {
	for _, size := range []int{0, 1, 127, 128, 128 << 10, MaxBatch} {
		data := bytes.Repeat([]byte{7}, size)
		got, err := newCodec().Marshal(&message{data, true})
		if want, _ := proto.Marshal(wrapperspb.Bytes(data)); err != nil || !bytes.Equal(got.Materialize(), want) {
			t.Errorf("a batch of %d bytes is sent as %d, not %d: %v", size, got.Len(), len(want), err)
		}
		if size > 0 && &got[len(got)-1].ReadOnlyData()[0] != &data[0] {
			t.Errorf("a batch of %d bytes was copied", size)
		}
	}
}

func FuzzABatchIsReadAsProtobufWouldReadIt(f *testing.F) {
	for _, sent := range []string{
		"", "\x0a", "\x0a\x00", "\x0a\x03abc", "\x0a\x04abc", "\x0a\x01a\x0a\x01b", "\x0a\x01a\x10\x01", "\x12\x01a", "\x08\x01", "\x0a\xff",
	} {
		f.Add([]byte(sent))
	}
	f.Fuzz(func(t *testing.T, sent []byte) {
		got, frames := message{isBatch: true}, bytes.Clone(sent)
		err := newCodec().Unmarshal(mem.BufferSlice{mem.SliceBuffer(frames[:len(sent)/2]), mem.SliceBuffer(frames[len(sent)/2:])}, &got)
		clear(frames) // gRPC uses them again
		var want wrapperspb.BytesValue
		if wantErr := proto.Unmarshal(sent, &want); (err == nil) != (wantErr == nil) || err == nil && !bytes.Equal(got.data, want.GetValue()) {
			t.Errorf("%q is read as %q, %v; want %q, %v", sent, got.data, err, want.GetValue(), wantErr)
		}
	})
}
