package region

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"replicator/dedup"
	"replicator/internal/base/alarm"
	"replicator/internal/base/clock"
	"replicator/internal/base/problem"
	"replicator/internal/base/tally"
	"replicator/internal/brokers/bridge"
	"replicator/internal/brokers/webhook"
	"replicator/internal/cluster"
	"replicator/internal/config"
	"replicator/internal/datadir"
	"replicator/internal/feed"
	"replicator/internal/feed/await"
	"replicator/internal/feed/groups"
	"replicator/internal/fold"
	"replicator/internal/fold/provisional/keyview"
	"replicator/internal/fold/provisional/windowview"
	"replicator/internal/fold/replay"
	"replicator/internal/journal"
	"replicator/internal/journal/ingest"
	"replicator/internal/links"
	"replicator/internal/links/members"
	"replicator/internal/links/peernet"
	"replicator/internal/links/salvage"
	"replicator/internal/links/voter"
	"replicator/internal/mesh/membership"
	"replicator/internal/mesh/versions"
	"replicator/internal/observe/freshness"
	"replicator/internal/observe/health"
	"replicator/internal/storage/store"
	"replicator/internal/workflow"
	"replicator/transport"
	"replicator/vclock"
)

// Region is one region of a mesh: its parts, connected. They are safe for concurrent use.
type Region struct {
	Self     vclock.Origin
	Supports versions.Level
	Clock    clock.Clock
	// Alarms are the region's own. NodeAlarms outlast it, and may be nil.
	Alarms, NodeAlarms *alarm.Board

	Dir     *datadir.Dir
	Journal *journal.Journal
	Writer  *ingest.Writer
	Links   *links.Links
	Voter   *voter.Voter
	Fold    *fold.Fold

	Waiter     *await.Waiter
	Feeds      *feed.Feeds
	Groups     *groups.Manager
	KeyView    *keyview.View
	WindowView *windowview.View
	Replays    *replay.Runner

	Workflow *workflow.Driver
	Bridge   *bridge.Bridge
	Webhooks *webhook.Webhooks
	Members  *members.Manager
	Salvage  *salvage.Salvager
	Meter    *freshness.Meter
	// Participant is the region's place in its cluster, or nil in a region of one node.
	Participant *cluster.Participant

	// Stop ends Run, which returns the cause.
	Stop context.CancelCauseFunc

	config     config.Region
	seams      Seams
	log        *slog.Logger
	membership *membership.Live
	announcer  *versions.Announcer
	health     *health.Monitor
	rebuild    rebuild
	// maintainedAt is on the monotonic clock.
	maintainedAt time.Duration
	// oldestHold names the hold that ended the last trim.
	oldestHold atomic.Pointer[string]
	// leads is closed once this node leads the region.
	leads chan struct{}
	// life ends when the region stops, with the reason as its cause.
	life context.Context
}

// errStopped is the cause of a stop that was asked for.
var errStopped = errors.New("it was told to stop")

// ErrReopen ends a Run after which the node goes on with the region opened anew.
var ErrReopen = errors.New("it is being opened again")

// reopening is an ErrReopen that reads as its cause.
type reopening struct{ error }

func (e reopening) Unwrap() []error { return []error{e.error, ErrReopen} }

// Run works until ctx ends, or until the disk fails or is found damaged, and
// returns that failure. Peers pull from the listener, which a region without peers need not have.
func (r *Region) Run(ctx context.Context, listener net.Listener) error {
	defer context.AfterFunc(ctx, func() { r.Stop(errStopped) })()
	var group errgroup.Group
	for _, p := range r.parts(listener) {
		group.Go(func() error { return r.run(p) })
	}
	err := group.Wait()
	if network, ok := r.seams.Network.(*peernet.GRPC); ok {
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

// save makes the state durable. A paused fold keeps its last checkpoint, from which the journal takes it on.
func (r *Region) save() error {
	err := r.Fold.Save()
	if errors.Is(err, fold.ErrPaused) {
		err = nil
	}
	return errors.Join(err, r.Workflow.Save())
}

// saveMembers is save for a snapshot, whose state must know the member that receives it.
func (r *Region) saveMembers() error {
	epoch := r.Fold.Progress().Roster.Epoch
	if err := r.save(); err != nil {
		return err
	}
	if r.Fold.Checkpointed().Roster.Epoch < epoch {
		return fold.ErrPaused
	}
	return nil
}

// Close releases the data directory. Run must have returned, and no request may be under way.
func (r *Region) Close() error {
	r.Stop(errStopped)
	return r.Dir.Close()
}

var errKilled = errors.New("it was killed")

// Kill ends a stepped region as a crash would: it writes nothing more. Requests
// that have yielded fail when they go on.
func (r *Region) Kill() {
	r.Stop(errKilled)
	r.Links.Close()
	r.Writer.Stop(errKilled)
	r.Dir.Abandon(errKilled)
}

// StopIfDamaged stops the region if err shows that its files are damaged. It returns the error to report.
func (r *Region) StopIfDamaged(err error) error {
	if errors.As(err, new(*journal.Damage)) || errors.Is(err, store.ErrDamaged) || errors.Is(err, dedup.ErrDamaged) {
		r.Stop(err)
		return r.Waiter.Running()
	}
	if err != nil && problem.KindOf(err) == problem.Internal {
		return cmp.Or(r.Waiter.Running(), err) // the files of a region that has stopped are closed
	}
	return err
}

// Ready returns an error if the region cannot take publishes.
func (r *Region) Ready() error { return cmp.Or(r.Waiter.Running(), r.checkCluster(), r.checkWriter()) }

func (r *Region) checkWriter() error {
	return cmp.Or(r.Members.CheckMember(), r.Writer.CheckStall(), r.Writer.CheckRoom())
}

// canAdmit is Ready without the disk share, which a region that is admitted takes nothing of.
func (r *Region) canAdmit() error {
	var ofCluster error
	if r.Participant != nil {
		ofCluster = r.Participant.Node().Ready()
	}
	return cmp.Or(r.Waiter.Running(), ofCluster, r.Members.CheckMember(), r.Writer.CheckStall())
}

// Snapshot returns a copy of all that the region holds. It must be closed before the region is.
func (r *Region) Snapshot() (*datadir.Snapshot, error) {
	if err := r.Waiter.Running(); err != nil {
		return nil, err
	}
	return r.Dir.Snapshot(r.saveMembers)
}

// CountInto has the region's work counted. It comes between Open and Run.
func (r *Region) CountInto(t *tally.Tally) {
	r.Writer.CountInto(t)
	r.Fold.CountInto(t)
	r.Groups.CountInto(t)
	r.Workflow.CountInto(t)
}

// SetLimits changes the limits of the links.
func (r *Region) SetLimits(l config.Links) { r.Links.SetLimits(limitsOf(l)) }

func limitsOf(l config.Links) transport.Limits {
	return transport.Limits{BytesPerSecond: l.MaxBytesPerSecond, EventsPerSecond: l.MaxEventsPerSecond}
}
