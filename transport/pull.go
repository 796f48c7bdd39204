package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"replicator/internal/base/clock"
)

// silentAfter is how long Pull bears a connection on which not even the server's pings arrive.
const silentAfter = 3 * pingEvery

// PullOptions is what [Client.Pull] may be told. The zero value pulls at full speed, with an empty request.
type PullOptions struct {
	// Request is called for each connection. It usually returns the position of the last batch
	// that was taken, so that the server goes on from there.
	Request func() []byte
	Limits  Limits
	// Events counts the events in a batch, for the limit on events. By default a batch is one.
	Events func(batch []byte) int
	// Failed is told of each failure after which Pull tries again.
	Failed func(error)
}

// Pull gives take each batch that a server sends, in order and within the limits. The batch
// is take's to keep. When a connection fails, or is silent for 30 s, Pull waits and connects
// again, without end. It calls take and the functions of opts on the caller's goroutine.
//
// It returns nil once the server's handler has completed the stream. Otherwise it returns the error
// of take, a refusal, or the cause of ctx. With that cause it wraps the last failure, unless
// a batch has been taken since.
func (c Client) Pull(ctx context.Context, address string, opts PullOptions, take func(batch []byte) error) error {
	if take == nil {
		return errors.New("pull: take is nil")
	}
	p := puller{PullOptions: opts, client: c, address: address, take: take, clock: clock.System()}
	var backoff Backoff
	for {
		began, taken := p.clock.Elapsed(), p.taken
		retry, err := p.attempt(ctx)
		if !retry {
			return p.withFailure(ctx, err)
		}
		p.failure = err
		if opts.Failed != nil {
			opts.Failed(err)
		}
		if p.taken > taken && p.clock.Elapsed()-began > MaxBackoff {
			backoff = Backoff{}
		}
		if err := clock.Sleep(ctx, p.clock, backoff.Next(rand.Uint64())); err != nil {
			return p.withFailure(ctx, err)
		}
	}
}

// puller is one call of Pull.
type puller struct {
	PullOptions
	client  Client
	address string
	take    func([]byte) error
	clock   clock.Clock
	taken   uint64
	failure error // the last one, or nil if a batch has been taken since
}

// withFailure adds the last failure to err, if that is the cause of ctx.
func (p *puller) withFailure(ctx context.Context, err error) error {
	if err == nil || p.failure == nil || !errors.Is(err, context.Cause(ctx)) {
		return err
	}
	return fmt.Errorf("%w; the last failure was: %w", err, p.failure)
}

// attempt pulls over one connection, and reports whether another should follow.
func (p *puller) attempt(ctx context.Context) (retry bool, err error) {
	var request []byte
	if p.Request != nil {
		request = p.Request()
	}
	conn := p.client.Connect(ctx, p.address, p.Limits.Window(), nil)
	defer conn.Close()
	stream, throttle := conn.Pull(request), NewThrottle(p.clock.Elapsed())
	for {
		batch, ok := p.await(conn, stream)
		if !ok {
			break
		}
		if err := p.pace(ctx, throttle, batch); err != nil {
			return false, err
		}
		if err := p.take(batch); err != nil {
			return false, err
		}
		p.taken++
		p.failure = nil
	}
	switch {
	case ctx.Err() != nil:
		return false, context.Cause(ctx)
	case errors.Is(stream.err, io.EOF):
		return false, nil
	case status.Code(stream.err) == codes.Unimplemented:
		return false, Refuse("what listens at %s serves no batches: %v", p.address, stream.err)
	}
	return !Refused(stream.err), stream.err
}

// pace waits until the limits let a batch pass.
func (p *puller) pace(ctx context.Context, throttle *Throttle, batch []byte) error {
	debt := Debt{Bytes: len(batch), Events: 1}
	if p.Events != nil {
		debt.Events = p.Events(batch)
	}
	for {
		wait := throttle.Pay(&debt, p.Limits, p.clock.Elapsed())
		if wait == 0 {
			return context.Cause(ctx)
		}
		if err := clock.Sleep(ctx, p.clock, wait); err != nil {
			return err
		}
	}
}

// await returns the next batch, or false once the stream has ended. It ends a connection on
// which nothing arrives. Silence counts only here, since a server that has sent everything
// hangs up while its batches may still wait for take.
func (p *puller) await(conn *Conn, stream *Stream) (batch []byte, ok bool) {
	const lookEvery = silentAfter / 10
	counted, heardAt := conn.Received(), p.clock.Elapsed()
	for {
		select {
		case batch, ok = <-stream.messages:
			return batch, ok
		case <-p.clock.After(lookEvery):
		}
		now := p.clock.Elapsed()
		if received := conn.Received(); received > counted {
			counted, heardAt = received, now
		} else if now-heardAt >= silentAfter {
			conn.end(fmt.Errorf("nothing has come from the server for %s", silentAfter))
		}
	}
}
