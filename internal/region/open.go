package region

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/base/member"
	"replicator/internal/brokers/bridge"
	"replicator/internal/brokers/webhook"
	"replicator/internal/config"
	"replicator/internal/datadir"
	"replicator/internal/event"
	"replicator/internal/feed"
	"replicator/internal/feed/await"
	"replicator/internal/feed/groups"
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
	"replicator/internal/links/members"
	"replicator/internal/links/salvage"
	"replicator/internal/links/voter"
	"replicator/internal/mesh/digests"
	"replicator/internal/mesh/membership"
	"replicator/internal/mesh/sources"
	"replicator/internal/mesh/versions"
	"replicator/internal/observe/freshness"
	"replicator/internal/observe/health"
	"replicator/internal/region/catalog"
	"replicator/internal/workflow"
)

// Open recovers a region from its data directory. The caller must Run it, or else Close it.
func Open(cfg config.Region, seams Seams, log *slog.Logger) (*Region, error) {
	r, err := open(cfg, seams, log)
	if errors.Is(err, ErrReopen) {
		return open(cfg, seams, log)
	}
	return r, err
}

func open(cfg config.Region, seams Seams, log *slog.Logger) (*Region, error) {
	seams = seams.WithDefaults()
	dir, err := datadir.Open(cfg, seams.FS, seams.Random, seams.Tuning)
	if err != nil {
		return nil, err
	}
	cfg.MaxSkew = cmp.Or(cfg.MaxSkew, time.Minute)
	r := &Region{
		Self: dir.Self, Supports: seams.Supports.OrSupported(), Clock: seams.Clock, Alarms: alarm.NewBoard(seams.Clock, log), NodeAlarms: seams.Alarms,
		Dir: dir, Journal: dir.Journal, config: cfg, seams: seams, log: log, maintainedAt: seams.Clock.Elapsed(), leads: make(chan struct{}),
	}
	r.life, r.Stop = context.WithCancelCause(context.Background())
	if err := r.connect(); err != nil {
		return nil, errors.Join(setAside(dir, err, log), dir.Close())
	}
	return r, nil
}

// connect makes the parts, each after those that it needs. A part that needs a later one gets a function.
func (r *Region) connect() error {
	guard := skew.NewGuard(r.config.Name, r.config.MaxSkew, r.Clock, r.Alarms)
	ledger := digests.NewLedger(r.config.Name, r.Alarms)
	if err := r.openCore(guard, ledger); err != nil {
		return err
	}
	if err := r.openReaders(); err != nil {
		return err
	}
	r.connectBrokers(guard)
	r.connectWebhooks()
	if err := r.refold(); err != nil {
		return err
	}
	if err := r.openWorkflow(guard); err != nil {
		return err
	}
	r.connectPeers(guard, ledger)
	r.Meter = freshness.New(freshness.Options{
		Region: r.Self.Region, Journal: r.Journal, Fold: r.Fold, Consumers: r.Feeds.Consumers, Bridge: r.Bridge, Alarms: r.Alarms,
		Clock: r.Clock, Now: guard.Now, Follows: r.Follows, Peers: r.Links.Peers, WaitingFor: r.Waiter.WaitingFor, Owner: r.Feeds.Owner,
	})
	r.health = health.NewMonitor(r.Waiter, r.Members.CheckMember, r.Alarms)
	r.enterCluster()
	return nil
}

// openCore makes the way of an event: the writer, and the fold.
func (r *Region) openCore(guard *skew.Guard, ledger *digests.Ledger) (err error) {
	saved := r.Dir.Checkpoint
	r.membership, err = membership.Load(member.Of(r.Self), r.Journal, saved.Roster, saved.Heads.Clock())
	if err != nil {
		return err
	}
	r.Fold, err = fold.New(fold.Options{
		Catalog: catalog.All(), Awaited: r.awaitedByFold, Journal: r.Journal, Index: r.Dir.Index, Store: r.Dir.State,
		Ledger: ledger, Clock: r.Clock, Supports: r.Supports, Space: r.Dir.FoldSpace, KeepLate: true,
		Sent: func(stream string) (uint64, error) { return r.Bridge.Sent(stream) },
	}, saved)
	if err != nil {
		return err
	}
	var growth growthTable
	r.Writer, err = ingest.NewWriter(ingest.Options{
		Away: func() member.Set { return r.Fold.Progress().Presence.Missing },
		Self: r.Self, Stored: r.membership.Follow, Journal: r.Journal, Index: r.Dir.Index, Space: r.Dir.Space, VolumeFree: r.Dir.VolumeFree,
		Clock: r.Clock, Time: guard, Alarms: r.Alarms, Yield: r.seams.Yield, Replicate: r.replicate, Linger: r.seams.Linger,
		Opening: func() (string, []byte) { return r.announcer.Opening() },
		Expiry:  r.Fold.Expiry, Dropped: r.Fold.DroppedAmong, Paused: r.Fold.Paused,
		Growths: func() *ingest.Growths { return growth.under(r.Fold.Progress().Rules) },
		Members: func() member.Set { return r.membership.Awaited(r.Fold.Progress().Roster) },
		Settled: func() batch.Heads { return r.Fold.Progress().Heads },
	})
	return err
}

func (r *Region) openReaders() (err error) {
	r.Waiter = &await.Waiter{
		Self: r.Self, Journal: r.Journal, Fold: r.Fold, Members: r.membership, Writer: r.Writer, Follows: r.Follows,
		Clock: r.Clock, Yield: r.seams.Yield, Life: r.life,
	}
	r.KeyView = keyview.New(r.Journal, r.Fold, r.Dir.KeyOverlay, r.Clock)
	r.WindowView = windowview.New(r.Journal, r.Fold, r.Dir.WindowOverlay, r.Clock)
	r.Replays, err = replay.New(replay.Options{Dir: filepath.Join(r.config.DataDir, "replay"), Journal: r.Journal, Fold: r.Fold, Space: r.Dir.Space})
	if err != nil {
		return err
	}
	cursors, err := consumers.Load(r.Dir.State, r.Dir.Checkpoint.Heads.Clock(), r.Journal)
	r.Feeds = &feed.Feeds{Waiter: r.Waiter, Consumers: cursors, StopIfDamaged: r.StopIfDamaged}
	r.Groups = groups.New(groups.Options{Feeds: r.Feeds, Alarms: r.Alarms, Random: r.seams.Random, Writable: func() error { return r.Members.CheckMember() }})
	return err
}

func (r *Region) connectBrokers(guard *skew.Guard) {
	r.Bridge = bridge.New(bridge.Options{
		Self: r.Self, Brokers: r.config.Brokers, Connect: r.seams.Broker,
		Journal: r.Journal, Writer: r.Writer, Consumers: r.Feeds.Consumers, Clock: r.Clock, Now: guard.Now, Alarms: r.Alarms,
		Frontier: func() (sources.Frontier, error) { return r.Fold.Frontier(member.Of(r.Self)) },
		Writable: func() error { return r.Members.CheckMember() },
		Check:    r.checkEvent,
		ParseCursor: func(stream, text string) (journal.Cursor, error) {
			return r.Waiter.ParseStreamCursor("cursor", text, stream)
		},
		Read: func(ctx context.Context, sink config.Sink, cursor string, limit int, wait time.Duration) ([][]byte, string, error) {
			page, err := r.Feeds.Read(ctx, feed.Query{Stream: sink.Stream, Settled: sink.Settled, Home: sink.Home, Cursor: cursor, Limit: limit, Wait: wait})
			return page.Events, page.Cursor, err
		},
	})
}

func (r *Region) connectWebhooks() {
	r.Webhooks = webhook.New(webhook.Options{
		Endpoints: r.seams.Endpoints, Groups: r.Groups, Writer: r.Writer, Clock: r.Clock, Alarms: r.Alarms,
		Writable: func() error { return r.Members.CheckMember() }, Check: r.checkEvent,
	})
}

func (r *Region) checkEvent(stream string, e event.Event) error {
	return r.Fold.Progress().CheckEvents(stream, []event.Event{e})
}

func (r *Region) openWorkflow(guard *skew.Guard) (err error) {
	publish := func(stream string, events []event.Event) workflow.Pending {
		wait := r.Writer.Begin(stream, events)
		return func(ctx context.Context) (int, error) {
			result, err := wait(ctx)
			return result.Accepted, err
		}
	}
	r.Workflow, err = workflow.Open(workflow.Options{
		Self: r.Self, Journal: r.Journal, Store: r.Dir.Sagas, Progress: r.Fold.Progress, Key: r.KeyView.Key, Publish: publish,
		Follower: r.seams.Cluster != nil, Now: guard.Now, Clock: r.Clock, Alarms: r.Alarms,
	})
	return err
}

func (r *Region) connectPeers(guard *skew.Guard, ledger *digests.Ledger) {
	r.Salvage = salvage.New(salvage.Options{
		Self: r.Self, Journal: r.Journal, Fold: r.Fold, Republish: r.Writer.Republish,
		FS: r.seams.FS, Old: r.Dir.Stranded(), Discard: r.Dir.DiscardStranded, Clock: r.Clock, Alarms: r.Alarms,
	})
	restoredAt, restored := r.Dir.RestoredAt()
	r.Voter = voter.New(voter.Options{
		Restored: restored, RestoredAt: restoredAt, Sparse: r.Writer.Sparse,
		Self: r.Self, Journal: r.Journal, Fold: r.Fold, Write: r.Writer.Note, Clock: r.Clock, Random: r.seams.Random,
		KnowsMembers: func() bool { return r.Links.KnowsMembers() },
	})
	r.Links = links.New(links.Options{
		Self: r.Self, Founders: r.Dir.Founders, Members: r.membership, Fold: r.Fold, Peers: r.config.Peers,
		Limits: limitsOf(r.config.Links), MaxSkew: r.config.MaxSkew,
		Journal: r.Journal, Writer: r.Writer, Ledger: ledger, Time: guard, Alarms: r.Alarms,
		Clock: r.Clock, Network: r.seams.Network, Random: r.seams.Random, Stalled: r.Voter.Stalled, MayTake: r.Voter.MayTake, Fail: r.Stop,
	})
	r.Members = &members.Manager{Options: members.Options{
		Waiter: r.Waiter, Config: r.config, Founders: r.Dir.Founders, Supports: r.Supports, Links: r.Links, Voter: r.Voter, Alarms: r.Alarms,
		Network: r.seams.GRPC(), FS: r.seams.FS, Random: r.seams.Random,
		Ready: r.canAdmit, Snapshot: r.Snapshot, StopIfDamaged: r.StopIfDamaged,
		Reopen: func(cause error) { r.Stop(reopening{cause}) },
	}}
	r.announcer = &versions.Announcer{
		Self: member.Of(r.Self), Write: r.Writer.Note, Clock: r.Clock,
		Opened: func() bool { return r.Journal.Heads().Of(r.Self).Seq > 0 },
		Supports: func(announced versions.Level) versions.Level {
			level, _ := r.NodesSupport(announced)
			return level
		},
		Expected: func() (*versions.State, error) {
			_, expected, err := r.Fold.ExpectedVersions()
			return expected, err
		},
	}
}
