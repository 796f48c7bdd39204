// Package transport moves batches between regions. A region dials each peer and
// pulls from its own vector clock, so a link has no state to lose. A batch is
// taken only after all that caused it, with the same hashes, and within the
// link's rate limits. A link that fails says so, and recovers by itself.
package transport

import (
	"context"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"replicator/internal/alarm"
	"replicator/internal/clock"
	"replicator/internal/digests"
	"replicator/internal/ingest"
	"replicator/internal/journal"
	"replicator/internal/skew"
	"replicator/internal/wire"
	"replicator/vclock"
)

// Dialer connects to a peer's address. It is the seam for the network.
type Dialer func(ctx context.Context, address string) (net.Conn, error)

// Limits bounds what a region pulls from each peer. Zero is no limit.
type Limits struct {
	BytesPerSecond, EventsPerSecond int64
}

// Options is what the links of a region work with.
type Options struct {
	Self vclock.Origin
	// Members is the founding set, sorted.
	Members []string
	// Peers gives the addresses of each other member.
	Peers   map[string][]string
	Limits  Limits
	MaxSkew time.Duration

	Journal *journal.Journal
	Writer  *ingest.Writer
	Ledger  *digests.Ledger
	Time    *skew.Guard
	Alarms  *alarm.Board
	Clock   clock.Clock
	Dial    Dialer
	// Fail is told of damage to the journal.
	Fail func(error)
}

// Links is both ends of a region's links: it pulls from the peers, and lets them pull.
type Links struct {
	opts   Options
	gate   *gate
	links  map[string]*link
	limits atomic.Pointer[Limits]

	introduced chan struct{}
	introduce  func()
	untried    atomic.Int32
}

// introduceWithin bounds how long a region that has just started waits to hear a peer.
const introduceWithin = time.Second

// New returns links that do nothing until Run.
func New(opts Options) *Links {
	ls := &Links{opts: opts, links: map[string]*link{}, introduced: make(chan struct{})}
	ls.introduce = sync.OnceFunc(func() { close(ls.introduced) })
	ls.gate = newGate(&ls.opts)
	ls.limits.Store(&opts.Limits)
	ls.untried.Store(int32(len(opts.Peers)))
	for peer, addresses := range opts.Peers {
		ls.links[peer] = newLink(ls, peer, addresses)
	}
	return ls
}

// Run keeps the links up, and serves the peers on the listener, until ctx ends.
// A region without peers needs no listener.
func (ls *Links) Run(ctx context.Context, listener net.Listener) error {
	group, ctx := errgroup.WithContext(ctx)
	if listener != nil {
		group.Go(func() error { return ls.serve(ctx, listener) })
	}
	for _, l := range ls.links {
		group.Go(func() error {
			l.run(ctx)
			return nil
		})
	}
	if len(ls.links) > 0 {
		_ = clock.Sleep(ctx, ls.opts.Clock, introduceWithin) // ending early is as good
	}
	ls.introduce()
	<-ctx.Done()
	return group.Wait()
}

// Introduced is closed once a peer's clock has been heard, or none could be.
func (ls *Links) Introduced() <-chan struct{} { return ls.introduced }

// SetLimits changes the limits of every link, also in the middle of a wait.
func (ls *Links) SetLimits(limits Limits) { ls.limits.Store(&limits) }

// Peers describes the links, by name.
func (ls *Links) Peers() []wire.Peer {
	peers := []wire.Peer{}
	for _, name := range slices.Sorted(maps.Keys(ls.links)) {
		peers = append(peers, ls.links[name].status())
	}
	return peers
}
