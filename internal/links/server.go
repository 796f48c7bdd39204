package links

import (
	"context"
	"errors"
	"fmt"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/base/clock"
	"replicator/internal/base/member"
	"replicator/internal/journal"
	"replicator/internal/links/linkpb"
	"replicator/internal/links/peernet"
	"replicator/transport"
	"replicator/vclock"
)

const (
	// Beats come this often, and sooner when the journal has grown.
	beatEvery  = time.Second
	beatAtMost = 200 * time.Millisecond
	chunkSize  = 128 << 10
)

// Server returns what the peers call.
func (ls *Links) Server() peernet.Server { return server{ls} }

type server struct{ *Links }

// checkCaller checks a hello. A refusal raises an alarm at this end too.
func (s server) checkCaller(h *linkpb.Hello) error {
	err := s.checkNames(h)
	if err == nil {
		err = s.check(h)
	}
	if transport.Refused(err) {
		caller := "a stranger"
		if wellFormed(h) {
			caller = h.GetRegion()
		}
		detail := fmt.Sprintf("%s refused a link from %s: %v", s.opts.Self.Region, caller, err)
		s.opts.Alarms.RaiseFor(refusalLife, alarm.LinkRefused, "from "+caller, detail)
	}
	return err
}

func (s server) Watch(h *linkpb.Hello) (peernet.Source[*linkpb.Beat], error) {
	if err := s.checkCaller(h); err != nil {
		if s.checkNames(h) != nil || !s.opts.Fold.Progress().Roster.Removed(member.Of(originOf(h))) {
			return nil, err
		}
		hello := s.hello(h.GetRegion())
		hello.Dismissed, hello.Heads, hello.Fence = true, nil, nil
		return &dismissal{&linkpb.Beat{Hello: hello}, err}, nil
	}
	l := s.linkTo(member.Of(originOf(h)))
	if l == nil {
		return nil, fmt.Errorf("%s has no link to %s", s.opts.Self.Region, h.GetRegion())
	}
	l.called.Store(true)
	l.countWatchers(1)
	s.wake()
	return &beats{link: l, sentAt: s.opts.Clock.Elapsed() - beatEvery}, nil
}

// dismissal tells a removed member so, and then refuses it.
type dismissal struct {
	beat    *linkpb.Beat
	refusal error
}

func (d *dismissal) Next() (beat *linkpb.Beat, ok bool, err error) {
	beat, d.beat = d.beat, nil
	if beat == nil {
		return nil, false, d.refusal
	}
	return beat, true, nil
}

func (d *dismissal) Wait(context.Context) error { return d.refusal }

func (d *dismissal) Close() {}

// beats is the heartbeats that one peer is sent.
type beats struct {
	link   *link
	sentAt time.Duration
	grown  <-chan struct{}
}

func (b *beats) Next() (*linkpb.Beat, bool, error) {
	opts, pause := &b.link.opts, beatEvery
	if b.link.linkTo(b.link.member) != b.link {
		return nil, false, fmt.Errorf("%s is removing %s", opts.Self.Region, b.link.peer)
	}
	select {
	case <-b.grown:
		pause = beatAtMost
	default:
	}
	if opts.Clock.Elapsed()-b.sentAt < pause {
		return nil, false, nil
	}
	b.sentAt = opts.Clock.Elapsed()
	b.grown = opts.Journal.Changed()
	wall := opts.Clock.Wall()
	beat := &linkpb.Beat{Hello: b.link.hello(b.link.peer), WallUnixSeconds: wall.Unix(), WallNanos: int32(wall.Nanosecond())}
	for _, d := range opts.Ledger.Latest() {
		beat.Marks = append(beat.Marks, &linkpb.Mark{Name: d.Name, Position: d.Position, Digest: d.Sum[:]})
	}
	return beat, true, nil
}

func (b *beats) Wait(ctx context.Context) error {
	c := b.link.opts.Clock
	since := c.Elapsed() - b.sentAt
	if since < beatAtMost {
		return clock.Sleep(ctx, c, beatAtMost-since)
	}
	select {
	case <-b.grown:
	case <-c.After(beatEvery - since):
	case <-ctx.Done():
	}
	return ctx.Err()
}

func (b *beats) Close() { b.link.countWatchers(-1) }

func (s server) Pull(req *linkpb.PullRequest) (peernet.Source[[]byte], error) {
	if err := s.checkCaller(req.GetHello()); err != nil {
		return nil, err
	}
	origin := originOf(req)
	if origin.Region == "" {
		return nil, errors.New("the pull names no origin")
	}
	from := vclock.Clock(nil).With(vclock.Dot{Origin: origin, Seq: req.GetAfter()})
	q := journal.Query{Origin: origin}
	return &chunks{Links: s.Links, to: member.Of(originOf(req.GetHello())), query: q, reader: s.opts.Journal.NewReader(from, q)}, nil
}

// chunks is the batches of one origin that one peer is sent, in pieces of at most chunkSize.
type chunks struct {
	*Links
	to     member.Member
	query  journal.Query
	reader *journal.Reader
	rest   []byte
	grown  <-chan struct{}
}

func (c *chunks) Next() (chunk []byte, ok bool, err error) {
	if len(c.rest) == 0 {
		c.grown = c.opts.Journal.ChangedFor(c.query)
		c.rest, err = nextData(c.reader)
		// Asked after reading, so that a member gets nothing that was written after its fence.
		if c.Fenced().Has(c.to) || c.opts.Fold.Progress().Roster.Removed(c.to) {
			return nil, false, fmt.Errorf("%s is removing %s", c.opts.Self.Region, c.to.Region)
		}
	}
	if errors.Is(err, journal.ErrTrimmed) {
		return nil, false, transport.Refuse("%s lacks events that %s has trimmed: its data directory was put back to an older copy; run `region rejoin` there", c.to.Region, c.opts.Self.Region)
	} else if err != nil {
		c.opts.Fail(err)
		return nil, false, err
	}
	n := min(len(c.rest), chunkSize)
	chunk, c.rest = c.rest[:n:n], c.rest[n:]
	return chunk, n > 0, nil
}

func (c *chunks) Wait(ctx context.Context) error {
	select {
	case <-c.grown:
	case <-ctx.Done():
	}
	return ctx.Err()
}

func (c *chunks) Close() {}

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
