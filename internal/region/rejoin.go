package region

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"replicator/internal/base/problem"
	"replicator/internal/base/wire"
	"replicator/internal/cluster"
	"replicator/internal/journal"
	"replicator/internal/links/admission"
	"replicator/vclock"
)

// rejoining ends a region that is to start again from a snapshot.
type rejoining struct{ reason string }

func (e rejoining) Error() string { return "it is rejoining its mesh, since " + e.reason }

func (rejoining) Unwrap() error { return ErrReopen }

// Rejoin asks the peers whether this region can go on as the member that it is. If
// not, it notes that on disk and stops, and its node goes into standby.
func (r *Region) Rejoin(ctx context.Context) (wire.Rejoin, error) {
	if err := r.running(); err != nil {
		return wire.Rejoin{}, err
	}
	if r.session != nil {
		return wire.Rejoin{}, cluster.ErrRejoin
	}
	peers, reason := r.addresses(), ""
	var sound, otherSide, failures []string
	for _, answer := range admission.Inquire(ctx, r.self(), r.seams.GRPC(), peers, false) {
		if answer.Err != nil {
			failures = append(failures, answer.Err.Error())
			continue
		}
		fault, err := r.faultIn(answer)
		if err != nil {
			return wire.Rejoin{}, r.watch(err)
		}
		// Of those that this region has removed, only one that has removed it in turn has a say.
		if latest, _ := r.roster().Latest(answer.Peer); latest.Until != 0 && !answer.GetRemoved() {
			continue
		} else if latest.Until != 0 {
			otherSide = append(otherSide, answer.Peer)
		}
		sound = append(sound, answer.Peer)
		if reason == "" {
			reason = fault
		}
	}
	switch alone := len(r.roster().Members) == 1; {
	case reason != "":
	case len(sound) == 0 && !alone:
		return wire.Rejoin{}, problem.New(problem.Conflict, "%s cannot tell whether it must rejoin, and has changed nothing: no member answers: %s", r.Name(), strings.Join(failures, "; "))
	case len(sound) == 0:
		return wire.Rejoin{Region: r.Name(), State: wire.RejoinNotNeeded, Reason: "it is the only member"}, nil
	default:
		reason = "its history agrees with " + strings.Join(slices.Compact(sound), ", ")
		return wire.Rejoin{Region: r.Name(), State: wire.RejoinNotNeeded, Reason: strings.Join(append([]string{reason}, failures...), "; no answer from ")}, nil
	}
	// The address of a region that is gone may be a stranger's by now.
	maps.DeleteFunc(peers, func(peer string, _ []string) bool {
		if len(otherSide) > 0 {
			return !slices.Contains(otherSide, peer)
		}
		return !slices.Contains(r.roster().Members.Regions(), peer)
	})
	r.noting.Lock()
	defer r.noting.Unlock()
	if err := (admission.Intent{Was: r.dir.Self, Reason: reason, Peers: peers, Split: len(otherSide) > 0}).Note(r.seams.FS, r.config.DataDir); err != nil {
		return wire.Rejoin{}, fmt.Errorf("note the rejoin: %w", err)
	}
	r.end(rejoining{reason})
	return wire.Rejoin{Region: r.Name(), State: wire.RejoinStarted, Reason: reason}, nil
}

// faultIn says why a peer cannot go on with this region as it is, or nothing if it can.
func (r *Region) faultIn(a admission.Answer) (string, error) {
	self := r.dir.Self
	own, theirs := r.journal.Heads().Of(self), vclock.Dot{Origin: self, Seq: a.GetSeq()}
	ahead := own.Stamp.Time().Sub(time.Unix(a.GetWallUnixSeconds(), 0))
	switch {
	case a.GetRemoved():
		return a.Peer + " has removed it", nil
	case theirs.Seq > 0 && a.GetIncarnation() != self.Incarnation:
		return a.Peer + " knows it from another data directory", nil
	case theirs.Seq > own.Seq:
		return a.Peer + " holds more of its history than it does", nil
	case ahead > r.config.MaxSkew+time.Second: // the peer's clock is in whole seconds
		if own.Stamp.Time().Sub(r.seams.Clock.Wall()) <= r.config.MaxSkew {
			return "", problem.New(problem.Conflict, "the clock of %s is %s ahead of that of %s; correct the wrong one first", r.Name(), ahead.Round(time.Second), a.Peer)
		}
		return fmt.Sprintf("it has stored stamps that are %s ahead of its own clock, and of that of %s", ahead.Round(time.Second), a.Peer), nil
	case theirs.Seq == 0:
		return "", nil
	}
	b, err := r.journal.Find(theirs)
	if errors.Is(err, journal.ErrTrimmed) {
		return "", nil // the peer had covered it, so it is the peer that has gone back
	}
	if err == nil && (b == nil || b.Last() != theirs || b.Hash.Short() != a.GetShortHash()) {
		return a.Peer + " holds another history of it", nil
	}
	return "", err
}

// standby describes a region that has stopped in order to rejoin, and is nil for any other.
func (r *Region) standby() *wire.Standby {
	if e, ok := errors.AsType[rejoining](context.Cause(r.life)); ok {
		return &wire.Standby{Reason: e.reason, State: wire.StandbyWaiting, Detail: "it is closing its files", Rejoining: true}
	}
	return nil
}
