package api

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/klauspost/compress/gzip"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"replicator/internal/api/apipb"
)

const (
	// maxPiece is the most of a message that is asked of the client at once.
	maxPiece = 1 << 20
	// A client counts as behind once a piece has taken longer than it would at pieceRate.
	pieceRate = 512 << 10 // bytes a second
	// eventsField is the number of PublishRequest.events.
	eventsField = 2
)

// wireStream is a call's bytes. gRPC's RecvMsg shows a message only once all of it is in memory, so
// requests are read from the stream beneath it. gRPC does not promise these methods: any
// test of a call fails if they go.
type wireStream interface {
	ReadMessageHeader(header []byte) error
	Read(n int) (mem.BufferSlice, error)
	RecvCompress() string
}

// holdRequest gives a call a body for as long as its method runs.
func (s *server) holdRequest(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	c := callOf(stream.Context())
	c.request = &body{claim: reservation{budget: s.bodies, interrupt: c.interrupt}}
	defer c.request.release()
	return handle(service, stream)
}

// receive reads a call's one request as an HTTP body is read: into memory that it is given as it arrives.
func (s *server) receive(ctx context.Context, message proto.Message) error {
	stream, ok := grpc.ServerTransportStreamFromContext(ctx).(wireStream)
	if !ok {
		return status.Error(codes.Internal, "this program was built with a version of gRPC that it cannot read requests from")
	}
	b := callOf(ctx).request
	err := b.fillFromCall(ctx, stream)
	if err == nil {
		err = decodeRequest(b.bytes, message)
	}
	if _, pointsIn := message.(*apipb.PublishRequest); !pointsIn {
		b.release()
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errTooLong):
		return status.Errorf(codes.ResourceExhausted, "the request is larger than %d MiB, as sent or once decompressed; nothing was stored, so split it into several", maxBody>>20)
	case errors.Is(err, errNoMemory), ctx.Err() != nil:
		return s.statusOf(ctx, err)
	}
	return status.Errorf(codes.Internal, "the request cannot be read: %v", err)
}

func (b *body) fillFromCall(ctx context.Context, stream wireStream) error {
	var header [5]byte
	if err := stream.ReadMessageHeader(header[:]); err != nil {
		return err
	}
	length := binary.BigEndian.Uint32(header[1:])
	if length > maxBody {
		return errTooLong
	}
	wire := &pieceReader{stream, &b.claim, int(length)}
	switch flag := header[0]; {
	case flag == 0:
		return b.fill(ctx, wire, wire.left)
	case flag != 1 || stream.RecvCompress() != "gzip":
		return fmt.Errorf("its flag is %d, and its encoding %.80q; use gzip, or none", flag, stream.RecvCompress())
	}
	unzipped, err := gzip.NewReader(wire)
	if err != nil {
		return err
	}
	return b.fill(ctx, unzipped, maxBody)
}

// pieceReader reads one message. The client may send only what has been asked for, and callWindow more.
type pieceReader struct {
	stream wireStream
	claim  *reservation
	left   int
}

func (r *pieceReader) Read(p []byte) (int, error) {
	if r.left == 0 {
		return 0, io.EOF
	}
	var (
		piece mem.BufferSlice
		err   error
	)
	n := min(len(p), r.left, maxPiece)
	r.claim.await(time.Now().Add(time.Duration(n)*time.Second/pieceRate), func() { piece, err = r.stream.Read(n) })
	if errors.Is(err, io.EOF) {
		return 0, io.ErrUnexpectedEOF
	} else if err != nil {
		return 0, err
	}
	defer piece.Free()
	r.left -= n
	return piece.CopyTo(p), nil
}

// decodeRequest leaves a publish's events in data, where proto.Unmarshal would copy them. It
// refuses a message of millions of empty fields, which would take a dozen times its size.
func decodeRequest(data []byte, message proto.Message) error {
	publish, _ := message.(*apipb.PublishRequest)
	for fields := 0; len(data) > 0; fields++ {
		number, kind, n := protowire.ConsumeField(data)
		if n < 0 {
			return protowire.ParseError(n)
		}
		if fields == maxFields {
			return fmt.Errorf("the message has more than %d fields; split it into several", maxFields)
		}
		field := data[:n:n]
		data = data[n:]
		if publish != nil && number == eventsField && kind == protowire.BytesType {
			_, _, tag := protowire.ConsumeTag(field)
			raw, _ := protowire.ConsumeBytes(field[tag:])
			publish.Events = append(publish.Events, raw)
		} else if err := (proto.UnmarshalOptions{Merge: true, DiscardUnknown: true}).Unmarshal(field, message); err != nil {
			return err
		}
	}
	return nil
}
