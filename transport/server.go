package transport

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"

	"replicator/internal/alarm"
	"replicator/internal/clock"
	"replicator/internal/journal"
	"replicator/internal/pb/linkpb"
	"replicator/vclock"
)

const (
	// Beats come this often, and sooner when the journal has grown.
	beatEvery   = time.Second
	beatAtMost  = 200 * time.Millisecond
	chunkSize   = 128 << 10
	maxMessage  = 1 << 20
	maxStreams  = 64
	refusalLife = 3 * maxBackoff
)

type server struct {
	linkpb.UnimplementedLinkServer
	*Links
}

func (ls *Links) serve(ctx context.Context, listener net.Listener) error {
	s := grpc.NewServer(
		grpc.MaxRecvMsgSize(maxMessage), grpc.MaxConcurrentStreams(maxStreams),
		grpc.ConnectionTimeout(connectWithin), grpc.WaitForHandlers(true),
		// The puller finds silence first; this notices one that has vanished.
		grpc.KeepaliveParams(keepalive.ServerParameters{MaxConnectionIdle: time.Minute, Time: 2 * silentAfter, Timeout: stuckAfter}),
	)
	linkpb.RegisterLinkServer(s, server{Links: ls})
	defer s.Stop()
	defer context.AfterFunc(ctx, s.Stop)()
	if err := s.Serve(listener); err != nil && ctx.Err() == nil {
		return fmt.Errorf("serve the links: %w", err)
	}
	return nil
}

// admit checks a caller. A refusal raises an alarm at this end too.
func (s server) admit(h *linkpb.Hello) error {
	err := s.check(h)
	if err == nil {
		return nil
	}
	if !errors.As(err, new(refusal)) {
		return status.Error(codes.Unavailable, err.Error())
	}
	caller := "a stranger"
	if wellFormed(h) {
		caller = h.GetRegion()
	}
	detail := fmt.Sprintf("%s refused a link from %s: %v", s.opts.Self.Region, caller, err)
	s.opts.Alarms.RaiseFor(refusalLife, alarm.LinkRefused, "from "+caller, detail)
	return status.Error(codes.FailedPrecondition, err.Error())
}

func (s server) Watch(h *linkpb.Hello, stream grpc.ServerStreamingServer[linkpb.Beat]) error {
	if err := s.admit(h); err != nil {
		return err
	}
	if l := s.links[h.GetRegion()]; l != nil {
		l.retryNow()
		defer l.watched()()
	}
	ctx := stream.Context()
	for {
		grown := s.opts.Journal.Changed()
		if err := stream.Send(s.beat(h.GetRegion())); err != nil {
			return err
		}
		if err := clock.Sleep(ctx, s.opts.Clock, beatAtMost); err != nil {
			return err
		}
		select {
		case <-grown:
		case <-s.opts.Clock.After(beatEvery - beatAtMost):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s server) beat(to string) *linkpb.Beat {
	wall := s.opts.Clock.Wall()
	beat := &linkpb.Beat{Hello: s.hello(to), WallUnixSeconds: wall.Unix(), WallNanos: int32(wall.Nanosecond())}
	for _, m := range s.opts.Ledger.Latest() {
		beat.Marks = append(beat.Marks, &linkpb.Mark{Name: m.Name, Position: m.Position, Digest: m.Digest[:]})
	}
	return beat
}

func (s server) Pull(req *linkpb.PullRequest, stream grpc.ServerStreamingServer[linkpb.Chunk]) error {
	if err := s.admit(req.GetHello()); err != nil {
		return err
	}
	origin := originOf(req)
	if origin.Region == "" {
		return status.Error(codes.InvalidArgument, "the pull names no origin")
	}
	from := vclock.Clock(nil).With(vclock.Dot{Origin: origin, Seq: req.GetAfter()})
	reader := s.opts.Journal.NewReader(from, journal.Query{Origin: origin})
	for {
		grown := s.opts.Journal.Changed()
		data, err := nextData(reader)
		if errors.Is(err, journal.ErrTrimmed) {
			return status.Errorf(codes.FailedPrecondition, "%s lacks events that %s has trimmed: its data directory was put back to an older copy",
				req.GetHello().GetRegion(), s.opts.Self.Region)
		} else if err != nil {
			s.opts.Fail(err)
			return status.Error(codes.Unavailable, err.Error())
		}
		if len(data) == 0 {
			select {
			case <-grown:
			case <-stream.Context().Done():
				return stream.Context().Err()
			}
		}
		for len(data) > 0 {
			n := min(len(data), chunkSize)
			if err := stream.Send(&linkpb.Chunk{Data: data[:n]}); err != nil {
				return err
			}
			data = data[n:]
		}
	}
}

// nextData returns the next batches end to end. A lone batch is not copied.
func nextData(reader *journal.Reader) (data []byte, err error) {
	for len(data) < chunkSize/4 {
		b, err := reader.Next()
		if b == nil {
			return data, err
		}
		if data == nil {
			data = b.Raw // its capacity is its length, so appending copies it
		} else {
			data = append(data, b.Raw...)
		}
	}
	return data, nil
}
