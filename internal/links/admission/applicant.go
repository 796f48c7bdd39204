package admission

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"replicator/internal/base/clock"
	"replicator/internal/base/wire"
	"replicator/internal/config"
	"replicator/internal/datadir"
	"replicator/internal/links/linkpb"
	"replicator/internal/links/peernet"
	"replicator/internal/mesh/versions"
	"replicator/internal/storage/disk"
	"replicator/transport"
)

const (
	// askEvery is the longest pause between two rounds of asking.
	askEvery = 500 * time.Millisecond
	// silentAfter ends a call that brings nothing.
	silentAfter = 10 * time.Second
)

// Options is what an Applicant works with.
type Options struct {
	Config config.Region
	// Reason says why a node that has data cannot run on it. Such a node waits for Rejoin.
	Reason   string
	Supports versions.Level
	Limits   func() transport.Limits
	FS       disk.FS
	Network  *peernet.GRPC
	Clock    clock.Clock
	Random   func() uint64
	Log      *slog.Logger
}

// Applicant is a node in standby. Run belongs to one goroutine; the other methods are for any.
type Applicant struct {
	opts    Options
	self    Self
	staging *datadir.Staging
	note    resumeNote
	// arrived counts the bytes of all attempts.
	arrived int

	mu     sync.Mutex
	intent *Intent
	state  wire.Standby
	since  time.Time
}

// Open returns an Applicant that holds the data directory until Close, or nil if the
// node can run as it is.
func Open(opts Options) (_ *Applicant, err error) {
	a := &Applicant{opts: opts, self: Self{Supports: opts.Supports}, since: opts.Clock.Wall().UTC()}
	a.self.Origin, a.self.Founders, err = datadir.Peek(opts.Config, opts.FS)
	if err != nil {
		return nil, err
	}
	a.intent, err = Pending(opts.FS, opts.Config.DataDir, a.self.Origin)
	if err != nil {
		return nil, err
	}
	a.state.Reason = opts.Reason
	switch {
	case a.intent != nil:
		a.state.Reason, a.state.Rejoining = a.intent.Reason, true
	case opts.Reason == "" && opts.Config.Join && a.self.Region == "":
		a.state.Reason = "it has no data yet"
	case opts.Reason == "":
		return nil, nil
	}
	a.self.Region = opts.Config.Name
	a.state.State, a.state.Detail = wire.StandbyWaiting, "it is asking its peers"
	a.staging, err = datadir.Stage(opts.Config, opts.FS)
	if err != nil {
		return nil, err
	}
	a.note = readResumeNote(a.staging)
	opts.Log.Warn("in standby", "reason", a.state.Reason)
	return a, nil
}

// Close gives up the data directory.
func (a *Applicant) Close() error { return a.staging.Close() }

// Run returns nil once the data directory holds a member, and otherwise runs until ctx ends.
func (a *Applicant) Run(ctx context.Context) error {
	for backoff := (transport.Backoff{}); ; {
		intent := a.intended()
		err := a.round(ctx, intent)
		if err == nil || ctx.Err() != nil {
			return err
		}
		if intent != a.intended() {
			continue // Rejoin was called meanwhile, so the answer is out of date
		}
		pause := backoff.Next(a.opts.Random())
		if transport.Refused(err) {
			a.report(wire.StandbyRefused, err.Error())
		} else if !errors.Is(err, errWindowChanged) {
			a.report(wire.StandbyWaiting, err.Error())
			pause = min(pause, askEvery)
		}
		if err := clock.Sleep(ctx, a.opts.Clock, pause); err != nil {
			return err
		}
	}
}

func (a *Applicant) intended() *Intent {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.intent
}

// round asks each peer once, and returns what the node waits for.
func (a *Applicant) round(ctx context.Context, intent *Intent) error {
	peers, rejoins := intent.whomToAsk(a.opts.Config.Peers), intent != nil
	switch {
	case len(peers) == 0:
		return transport.Refuse("%s has no peers to get a snapshot from; name a member under `peers` and restart, or restore a backup", a.self.Region)
	case !rejoins && a.staging.Was.Region != "":
		return errors.New("run `region rejoin` on this node")
	}
	donors, failure := a.donors(Inquire(ctx, a.self, a.opts.Network, peers, false))
	if len(donors) == 0 {
		return failure
	}
	failure = nil
	for _, donor := range donors {
		arrived := a.arrived
		err := a.opts.Network.Call(ctx, donor.Peer, donor.Address, a.opts.Limits().Window(), func(c linkpb.JoinClient) error { return a.apply(ctx, c, donor, rejoins) })
		if err == nil {
			return nil
		}
		toldToWait := errors.As(err, new(waitingError))
		if !toldToWait {
			err = donor.explain(err)
		}
		// Another donor's files would differ, so one that has begun keeps its turn unless it fails outright.
		failure = cmp.Or(failure, err)
		if a.note.Donor == donor.Address && (toldToWait || a.arrived > arrived) || ctx.Err() != nil {
			return err
		}
	}
	return failure
}

// donors returns the peers that answered. One that has begun to send a snapshot comes first.
// The error counts only if there are none, and says why.
func (a *Applicant) donors(answers []Answer) (donors []Answer, err error) {
	var failures []string
	for _, answer := range answers {
		switch {
		case transport.Refused(answer.Err):
			return nil, answer.Err
		case answer.Err != nil:
			failures = append(failures, answer.Err.Error())
		case len(donors) > 0 && !slices.Equal(answer.GetFounders(), donors[0].GetFounders()):
			return nil, errOtherMesh(donors[0].Peer, donors[0].GetFounders(), answer.Peer, answer.GetFounders())
		case answer.Address == a.note.Donor:
			donors = slices.Insert(donors, 0, answer)
		default:
			donors = append(donors, answer)
		}
	}
	return donors, fmt.Errorf("no peer answers: %s", strings.Join(failures, "; "))
}

// waitingError is a donor's answer that the applicant must wait, and for what.
type waitingError struct{ error }

func (a *Applicant) apply(ctx context.Context, c linkpb.JoinClient, donor Answer, rejoins bool) error {
	asking, cancel := context.WithTimeout(ctx, silentAfter)
	defer cancel()
	offer, err := c.Apply(asking, &linkpb.Application{Caller: a.self.caller(donor.Peer), Rejoins: rejoins})
	if err != nil {
		return err
	}
	if offer.GetWaiting() != "" {
		return waitingError{fmt.Errorf("%.1000s", offer.GetWaiting())}
	}
	return a.take(ctx, c, donor, offer)
}
