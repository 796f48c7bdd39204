package members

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
	"replicator/internal/journal"
	"replicator/internal/links/admission"
	"replicator/vclock"
)

// rejoining ends a region that is to start again from a snapshot.
type rejoining struct{ reason string }

func (e rejoining) Error() string { return "it is rejoining its mesh, since " + e.reason }

// Rejoin asks the peers whether this region can go on as the member that it is. If
// not, it notes that on disk and stops, and its node goes into standby.
func (mg *Manager) Rejoin(ctx context.Context) (wire.Rejoin, error) {
	peers, reason := mg.addresses(), ""
	var sound, otherSide, failures []string
	for _, answer := range admission.Inquire(ctx, mg.self(), mg.Network, peers, false) {
		if answer.Err != nil {
			failures = append(failures, answer.Err.Error())
			continue
		}
		fault, err := mg.faultIn(answer)
		if err != nil {
			return wire.Rejoin{}, mg.StopIfDamaged(err)
		}
		// Of those that this region has removed, only one that has removed it in turn has a say.
		if latest, _ := mg.roster().Latest(answer.Peer); latest.Until != 0 {
			if !answer.GetRemoved() {
				continue
			}
			otherSide = append(otherSide, answer.Peer)
		}
		sound = append(sound, answer.Peer)
		if reason == "" {
			reason = fault
		}
	}
	switch alone := len(mg.roster().Members) == 1; {
	case reason != "":
	case len(sound) == 0 && !alone:
		return wire.Rejoin{}, problem.New(problem.Conflict, "%s cannot tell whether it must rejoin, and has changed nothing: no member answers: %s", mg.Self.Region, strings.Join(failures, "; "))
	case len(sound) == 0:
		return wire.Rejoin{Region: mg.Self.Region, State: wire.RejoinNotNeeded, Reason: "it is the only member"}, nil
	default:
		reason = "its history agrees with " + strings.Join(slices.Compact(sound), ", ")
		return wire.Rejoin{Region: mg.Self.Region, State: wire.RejoinNotNeeded, Reason: strings.Join(append([]string{reason}, failures...), "; no answer from ")}, nil
	}
	// The address of a region that is gone may be a stranger's by now.
	maps.DeleteFunc(peers, func(peer string, _ []string) bool {
		if len(otherSide) > 0 {
			return !slices.Contains(otherSide, peer)
		}
		return !slices.Contains(mg.roster().Members.Regions(), peer)
	})
	mg.noting.Lock()
	defer mg.noting.Unlock()
	if err := (admission.Intent{Was: mg.Self, Reason: reason, Peers: peers, Split: len(otherSide) > 0}).Note(mg.FS, mg.Config.DataDir); err != nil {
		return wire.Rejoin{}, fmt.Errorf("note the rejoin: %w", err)
	}
	mg.Reopen(rejoining{reason})
	return wire.Rejoin{Region: mg.Self.Region, State: wire.RejoinStarted, Reason: reason}, nil
}

// faultIn says why a peer cannot go on with this region as it is, or nothing if it can.
func (mg *Manager) faultIn(a admission.Answer) (string, error) {
	self := mg.Self
	own, theirs := mg.Journal.Heads().Of(self), vclock.Dot{Origin: self, Seq: a.GetSeq()}
	ahead := own.Stamp.Time().Sub(time.Unix(a.GetWallUnixSeconds(), 0))
	switch {
	case a.GetRemoved():
		return a.Peer + " has removed it", nil
	case theirs.Seq > 0 && a.GetIncarnation() != self.Incarnation:
		return a.Peer + " knows it from another data directory", nil
	case theirs.Seq > own.Seq:
		return a.Peer + " holds more of its history than it does", nil
	case ahead > mg.Config.MaxSkew+time.Second: // the peer's clock is in whole seconds
		if own.Stamp.Time().Sub(mg.Clock.Wall()) <= mg.Config.MaxSkew {
			return "", problem.New(problem.Conflict, "the clock of %s is %s ahead of that of %s; correct the wrong one first", mg.Self.Region, ahead.Round(time.Second), a.Peer)
		}
		return fmt.Sprintf("it has stored stamps that are %s ahead of its own clock, and of that of %s", ahead.Round(time.Second), a.Peer), nil
	case theirs.Seq == 0:
		return "", nil
	}
	b, err := mg.Journal.Find(theirs)
	if errors.Is(err, journal.ErrTrimmed) {
		return "", nil // the peer had covered it, so it is the peer that has gone back
	}
	if err == nil && (b == nil || b.Last() != theirs || b.Hash.Short() != a.GetShortHash()) {
		return a.Peer + " holds another history of it", nil
	}
	return "", err
}

// Standby describes a region that has stopped in order to rejoin, and is nil for any other.
func (mg *Manager) Standby() *wire.Standby {
	if e, ok := errors.AsType[rejoining](context.Cause(mg.Life)); ok {
		return &wire.Standby{Reason: e.reason, State: wire.StandbyWaiting, Detail: "it is closing its files", Rejoining: true}
	}
	return nil
}
