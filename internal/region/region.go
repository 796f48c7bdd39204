// Package region connects the parts of one region, and is all that the APIs
// call. It decides nothing itself.
package region

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"replicator/internal/base/alarm"
	"replicator/internal/base/member"
	"replicator/internal/brokers/bridge"
	"replicator/internal/cluster"
	"replicator/internal/config"
	"replicator/internal/datadir"
	"replicator/internal/feed"
	"replicator/internal/fold"
	"replicator/internal/fold/provisional/keyview"
	"replicator/internal/fold/provisional/windowview"
	"replicator/internal/fold/replay"
	"replicator/internal/journal"
	"replicator/internal/journal/batch"
	"replicator/internal/journal/consumers"
	"replicator/internal/journal/ingest"
	"replicator/internal/journal/skew"
	"replicator/internal/links"
	"replicator/internal/links/salvage"
	"replicator/internal/mesh/digests"
	"replicator/internal/mesh/membership"
	"replicator/internal/observe/freshness"
	"replicator/internal/workflow"
	"replicator/transport"
)

// Region is one region of a mesh. Its methods are safe for concurrent use.
type Region struct {
	config    config.Region
	seams     Seams
	dir       *datadir.Dir
	journal   *journal.Journal
	alarms    *alarm.Board
	writer    *ingest.Writer
	fold      *fold.Fold
	members   *membership.Live
	links     *links.Links
	consumers *consumers.Table
	feeds     feed.Source
	keys      *keyview.View
	windows   *windowview.View
	replays   *replay.Runner
	sagas     *workflow.Driver
	salvage   *salvage.Salvager
	bridge    *bridge.Bridge
	meter     *freshness.Meter
	deciding  sync.Mutex
	noting    sync.Mutex
	upkeep    upkeep
	announcer announcer
	rebuild   rebuild
	log       *slog.Logger
	backups   atomic.Int32
	// session is nil in a region of one node, and leads is closed once this node does.
	session *cluster.Session
	leads   chan struct{}
	// linkable is set if peers can pull from this region.
	linkable bool

	// life ends when the region stops, with the reason as its cause.
	life context.Context
	end  context.CancelCauseFunc
}

// errStopped is the cause of a stop that was asked for.
var errStopped = errors.New("it was told to stop")

// ErrReopen ends a Run after which the node goes on with the region opened anew.
var ErrReopen = errors.New("it is being opened again")

// Open recovers a region from its data directory. The caller must Run it, or else Close it.
func Open(cfg config.Region, seams Seams, log *slog.Logger) (*Region, error) {
	r, err := open(cfg, seams, log)
	if errors.Is(err, ErrReopen) {
		return open(cfg, seams, log)
	}
	return r, err
}

func open(cfg config.Region, seams Seams, log *slog.Logger) (_ *Region, err error) {
	seams = seams.WithDefaults()
	dir, err := datadir.Open(cfg, seams.FS, seams.Random, seams.Tuning)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(setAside(dir, err, log), dir.Close())
		}
	}()
	r := &Region{seams: seams, log: log, dir: dir, journal: dir.Journal, alarms: alarm.NewBoard(seams.Clock, log), linkable: cfg.Listen.Link != ""}
	r.leads = make(chan struct{})
	r.life, r.end = context.WithCancelCause(context.Background())
	r.upkeep = upkeep{at: seams.Clock.Elapsed(), movedAt: seams.Clock.Elapsed()}
	maxSkew := cmp.Or(cfg.MaxSkew, time.Minute)
	r.config, r.config.MaxSkew = cfg, maxSkew
	guard := skew.NewGuard(cfg.Name, maxSkew, seams.Clock, r.alarms)
	ledger := digests.NewLedger(cfg.Name, r.alarms)

	r.members, err = membership.Load(member.Of(dir.Self), dir.Journal, dir.Checkpoint.Roster, dir.Checkpoint.Heads.Clock())
	if err != nil {
		return nil, err
	}
	r.fold, err = fold.New(fold.Options{
		Awaited: r.awaitedByFold, Journal: dir.Journal, Index: dir.Index, Store: dir.State,
		Ledger: ledger, Clock: seams.Clock, Supports: seams.Supports,
		Sent: func(stream string) (uint64, error) { return r.bridge.Sent(stream) },
	}, dir.Checkpoint)
	if err != nil {
		return nil, err
	}
	r.keys = keyview.New(dir.Journal, r.fold, dir.KeyOverlay, seams.Clock)
	r.windows = windowview.New(dir.Journal, r.fold, dir.WindowOverlay, seams.Clock)
	r.feeds = feed.Source{Journal: dir.Journal, Fold: r.fold}
	r.replays, err = replay.New(replay.Options{
		Dir: filepath.Join(cfg.DataDir, "replay"), Journal: dir.Journal, Fold: r.fold, Space: dir.Space,
	})
	if err != nil {
		return nil, err
	}
	r.consumers, err = consumers.Load(dir.State, dir.Checkpoint.Heads.Clock(), dir.Journal)
	if err != nil {
		return nil, err
	}
	r.writer, err = ingest.NewWriter(ingest.Options{
		Self: dir.Self, Members: r.awaited, Stored: r.members.Follow, Journal: dir.Journal, Index: dir.Index,
		Clock: seams.Clock, Time: guard, Alarms: r.alarms, Space: dir.Space, Yield: seams.Yield, Agree: r.agree, Linger: seams.Linger,
		Settled: func() batch.Heads { return r.fold.Progress().Heads }, Expiry: r.fold.Expiry, Dropped: r.fold.DroppedAmong,
	})
	if err != nil {
		return nil, err
	}
	r.bridge = r.newBridge(guard.Now)
	if err := r.refold(); err != nil {
		return nil, err
	}
	r.salvage = salvage.New(salvage.Options{
		Self: dir.Self, Journal: dir.Journal, Fold: r.fold, Republish: r.writer.Republish,
		FS: seams.FS, Old: dir.Stranded(), Discard: dir.DiscardStranded, Clock: seams.Clock, Alarms: r.alarms,
	})
	r.sagas, err = workflow.Open(workflow.Options{
		Self: dir.Self, Journal: dir.Journal, Store: dir.Sagas, Progress: r.fold.Progress, Publish: r.publishForSagas,
		Follower: seams.Cluster != nil, Now: guard.Now, Clock: seams.Clock, Alarms: r.alarms,
	})
	if err != nil {
		return nil, err
	}
	r.links = links.New(links.Options{
		Self: dir.Self, Founders: dir.Founders, Members: r.members, Fold: r.fold, Peers: cfg.Peers, Limits: limitsOf(cfg.Links), MaxSkew: maxSkew,
		Journal: dir.Journal, Writer: r.writer, Ledger: ledger, Time: guard, Alarms: r.alarms,
		Clock: seams.Clock, Network: seams.Network, Random: seams.Random, Fail: r.end,
	})
	r.meter = r.newMeter(guard.Now)
	r.startSession()
	return r, nil
}

// Run works until ctx ends, or until the disk fails or is found damaged, and
// returns that failure. Peers pull from the listener.
func (r *Region) Run(ctx context.Context, listener net.Listener) error {
	defer context.AfterFunc(ctx, func() { r.end(errStopped) })()
	var group errgroup.Group
	for _, part := range []func(context.Context) error{
		func(ctx context.Context) error { return r.writer.Run(ctx, r.links.Introduced()) },
		func(ctx context.Context) error { return r.servePeers(ctx, listener) },
		r.runSession, r.lead, r.runFold, r.dir.Index.Run, r.dir.State.Run, r.sagas.Run, r.asLeader(r.salvage.Run), r.dir.Sagas.Run, r.maintain, r.scrub,
		r.dir.KeyOverlay.Run, r.keys.Run, r.dir.WindowOverlay.Run, r.windows.Run, r.asLeader(r.runAnnouncer), r.asLeader(r.bridge.Run), r.reviewFreshness,
	} {
		group.Go(func() error {
			err := part(r.life)
			if err == nil || errors.Is(err, errStopped) || errors.Is(err, context.Canceled) {
				return nil
			}
			r.end(err)
			return err
		})
	}
	err := group.Wait()
	if network, ok := r.seams.Network.(*transport.GRPC); ok {
		network.Wait()
	}
	if cause := context.Cause(r.life); !errors.Is(cause, errStopped) {
		return r.afterFailure(cause)
	}
	if err != nil {
		return err
	}
	return r.save()
}

func (r *Region) save() error { return errors.Join(r.fold.Save(), r.sagas.Save()) }

// Snapshot returns a copy of all that the region holds. It must be closed before the region is.
func (r *Region) Snapshot() (*datadir.Snapshot, error) {
	if err := r.running(); err != nil {
		return nil, err
	}
	return r.dir.Snapshot(r.save)
}

// servePeers needs no listener in a region without peers.
func (r *Region) servePeers(ctx context.Context, listener net.Listener) error {
	if listener == nil {
		return nil
	}
	return r.serveLinks(ctx, leaderListener{listener, r})
}

// Close releases the data directory. Run must have returned, and no request may be under way.
func (r *Region) Close() error {
	r.end(errStopped)
	return r.dir.Close()
}

// SetLimits changes the limits of the links.
func (r *Region) SetLimits(l config.Links) { r.links.SetLimits(limitsOf(l)) }

func limitsOf(l config.Links) transport.Limits {
	return transport.Limits{BytesPerSecond: l.MaxBytesPerSecond, EventsPerSecond: l.MaxEventsPerSecond}
}

// Name returns the region's name.
func (r *Region) Name() string { return r.dir.Self.Region }
