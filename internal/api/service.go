package api

import (
	"context"
	"errors"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/durationpb"

	"replicator/internal/api/apipb"
	"replicator/internal/api/requests"
	"replicator/internal/base/problem"
	"replicator/internal/base/units"
	"replicator/internal/base/wire"
	"replicator/internal/event"
	"replicator/internal/feed"
	"replicator/internal/feed/await"
	"replicator/internal/mesh/settle"
)

// maxMessageEvents, in bytes, keeps a page under the 4 MiB that gRPC clients take by default.
const maxMessageEvents = 3 << 20

var grpcAcks = map[apipb.Ack]settle.Ack{
	apipb.Ack_ACK_LOCAL: settle.AckLocal, apipb.Ack_ACK_REMOTE: settle.AckRemote, apipb.Ack_ACK_ALL: settle.AckAll,
}

// service has the methods of the gRPC API.
type service struct {
	apipb.UnimplementedReplicatorServer
	*server
}

func (s *service) Publish(ctx context.Context, in *apipb.PublishRequest) (*apipb.PublishResponse, error) {
	begin(ctx)
	req, err := publishRequest(in)
	if err != nil {
		return nil, s.statusOf(ctx, err)
	}
	request := callOf(ctx).request
	if waits(req) && !request.claim.makeLasting(cap(request.bytes)) {
		return nil, s.statusOf(ctx, errNoMemory)
	}
	var receipt wire.Receipt
	if s.region.Follows() {
		receipt, err = s.forwardGRPC(ctx, request)
	} else {
		receipt, err = s.publish(ctx, req)
	}
	if err != nil {
		return nil, s.statusOf(ctx, err)
	}
	out := &apipb.PublishResponse{
		Accepted: uint32(receipt.Accepted), Duplicates: uint32(receipt.Duplicates), Cursor: receipt.Cursor,
		Differing: uint32(receipt.Differing), Uncompared: uint32(receipt.Uncompared),
	}
	if receipt.FirstDiffering != nil {
		out.FirstDiffering = receipt.FirstDiffering.Reason
	}
	return out, nil
}

func (s *service) Read(ctx context.Context, in *apipb.ReadRequest) (*apipb.ReadResponse, error) {
	c := &reservation{budget: s.answers, interrupt: begin(ctx)}
	defer c.release()
	req, err := readRequest(in)
	if err != nil {
		return nil, s.statusOf(ctx, err)
	}
	page, err := s.read(ctx, req, c)
	if err != nil {
		return nil, s.statusOf(ctx, err)
	}
	out, _ := firstMessage(page)
	return out, nil
}

func (s *service) Follow(in *apipb.ReadRequest, stream grpc.ServerStreamingServer[apipb.ReadResponse]) error {
	ctx := stream.Context()
	c := &reservation{budget: s.answers, interrupt: begin(ctx)}
	req, err := readRequest(in)
	if err != nil {
		return s.statusOf(ctx, err)
	}
	return s.statusOf(ctx, s.follow(ctx, req, c, func(page feed.Page) (err error) {
		for more := true; more; more = len(page.Events) > 0 {
			var out *apipb.ReadResponse
			out, page = firstMessage(page)
			stalled := time.AfterFunc(readTimeout, c.interrupt)
			c.await(time.Now(), func() { err = stream.Send(out) })
			stalled.Stop()
			if err != nil {
				return sendError{err}
			}
		}
		return nil
	}))
}

// firstMessage splits off as much of a page as one message may hold.
func firstMessage(page feed.Page) (*apipb.ReadResponse, feed.Page) {
	size := 0
	for i, e := range page.Events {
		size += len(e)
		if size > maxMessageEvents && i > 0 {
			rest := feed.Page{Events: page.Events[i:], Cursors: page.Cursors[i:], Cursor: page.Cursor}
			return &apipb.ReadResponse{Events: page.Events[:i], Cursor: page.Cursors[i-1]}, rest
		}
	}
	return &apipb.ReadResponse{Events: page.Events, Cursor: page.Cursor}, feed.Page{}
}

func publishRequest(in *apipb.PublishRequest) (req requests.Publish, err error) {
	ack, ok := grpcAcks[in.Ack]
	if !ok {
		return req, problem.New(problem.Invalid, "ack %d is not known; use ACK_LOCAL, ACK_REMOTE or ACK_ALL", in.Ack)
	}
	req = requests.Publish{Stream: in.Stream, Ack: ack, Events: make([]event.Event, 0, min(len(in.Events), maxPooledEvents))}
	for i, raw := range in.Events {
		e, err := event.Parse(raw)
		if err != nil {
			return req, rejectEvent(err, i, 0)
		}
		req.Events = append(req.Events, e)
	}
	req.IfMatch, err = checkCondition("if_match", in.IfMatch, in.IfAbsent)
	if err != nil {
		return req, err
	}
	req.IfAbsent = in.IfAbsent
	req.After, err = afterOf(in.After, in.Timeout)
	return req, err
}

func readRequest(in *apipb.ReadRequest) (feed.Query, error) {
	if in.Limit > feed.MaxLimit {
		return feed.Query{}, problem.New(problem.Invalid, "limit %d is too high; the most is %d", in.Limit, feed.MaxLimit)
	}
	if in.Shards > maxShards || in.Shard >= max(1, in.Shards) {
		return feed.Query{}, problem.New(problem.Invalid, "there is no shard %d of %d; count shards from 0, and use at most %d", in.Shard, in.Shards, maxShards)
	}
	wait, errWait := durationOf("wait", in.Wait)
	after, errAfter := afterOf(in.After, in.Timeout)
	return feed.Query{
		Stream: in.Stream, Cursor: in.Cursor, Consumer: in.Consumer, Settled: in.Settled, Types: in.Types,
		Shard: int(in.Shard), Shards: int(in.Shards), Home: in.Home, Limit: int(in.Limit), Wait: wait, After: after,
		EachCursor: true,
	}, errors.Join(errWait, errAfter)
}

func afterOf(cursor string, timeout *durationpb.Duration) (await.After, error) {
	d, err := durationOf("timeout", timeout)
	if timeout != nil {
		d = max(d, time.Nanosecond)
	}
	return await.After{Cursor: cursor, Timeout: d}, err
}

func durationOf(name string, in *durationpb.Duration) (time.Duration, error) {
	d := in.AsDuration()
	if d < 0 || d > maxWait {
		return 0, problem.New(problem.Invalid, "%s is %s; use from 0 to %s", name, d, units.FormatDuration(maxWait))
	}
	return d, nil
}
