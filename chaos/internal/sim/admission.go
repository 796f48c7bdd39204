package sim

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"replicator/internal/api/requests"
	"replicator/internal/base/member"
	"replicator/internal/base/problem"
	"replicator/internal/datadir"
	"replicator/internal/links/members"
	"replicator/vclock"
)

// admit asks any sound node for admission until one has given a snapshot that is installed.
func (w *world) admit(n *node) {
	defer func() { n.joining, n.outvoted = false, false }()
	if !n.isNew {
		w.note("%s is told to rejoin", n.name)
		n.accused = true
		w.check.SetMember(n.name, false)
	}
	for ; !n.dead; w.sleep(w.upTo(time.Second)) {
		donor := w.anyThat(func(other *node) bool { return other != n && other.sound() && !other.joining })
		if donor == nil || w.route(n, donor).partitions+w.route(n, donor).silences > 0 || n.outages+n.pauses > 0 {
			continue
		}
		var admission members.Admission
		var from *requests.Handler
		err := w.call(donor, func(ctx context.Context, r *requests.Handler) (err error) {
			from = r
			admission, err = r.Members.Admit(ctx, members.Applicant{Region: n.name, Rejoins: !n.isNew, Epoch: n.epoch})
			return err
		}, problem.Conflict)
		if err != nil {
			continue
		}
		w.note("%s answers %s: %+v", donor.name, n.name, admission)
		if donor.anchors() {
			n.outvoted = strings.Contains(admission.Waiting, "--force")
		}
		if admission.Waiting == "" && donor.region == from && !n.dead && n.fetch(donor, admission.Member) {
			return
		}
	}
}

// fetch reports whether the node has switched to a snapshot of the donor.
func (n *node) fetch(donor *node, as member.Member) bool {
	w, self := n.w, as.Origin(n.w.Uint64())
	n.kill()
	n.receiving = true
	defer func() { n.receiving = false }()
	archive, err := donor.archiveSoFar()
	if err == nil {
		err = n.receive(donor, self)
	}
	if err != nil && !n.survives(err, self) || n.dead {
		return false
	}
	w.note("%s has joined in epoch %d, from a snapshot of %s", n.name, as.Epoch, donor.name)
	w.counts.Joins++
	if !n.isNew {
		w.readSettled()
	}
	w.check.Joined(n.name)
	// A donor that has yet to hear from a member may give its place to a second data directory.
	twice := as.Epoch <= n.lastEpoch
	n.standing = standing{epoch: as.Epoch, lastEpoch: max(n.lastEpoch, as.Epoch), forked: twice, accused: twice || n.accusedIn >= as.Epoch, accusers: n.accusers}
	n.archive = archive
	if twice {
		w.doubled[as] = true
		w.check.Forked(n.name)
	}
	w.check.SetMember(n.name, n.sound() && !n.accused && n.accusers == 0)
	w.mayCrash(n)
	return true
}

var errInterrupted = errors.New("the donor has stopped")

func (n *node) receive(donor *node, self vclock.Origin) (err error) {
	w, from := n.w, donor.region
	snapshot, err := from.Snapshot()
	if err != nil {
		return err
	}
	defer func() { _ = snapshot.Close() }() // its files may have been wiped
	staging, err := n.stage()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, staging.Close()) }()
	if err := staging.Reset(); err != nil {
		return err
	}
	w.mayCrash(pick(w.chance, n, donor))
	for _, f := range snapshot.Files {
		if w.oneIn(len(snapshot.Files)) {
			w.sleep(w.span(w.plan.quantum, 2*time.Second))
		}
		if donor.region != from {
			return errInterrupted
		}
		data, err := snapshot.Open(f.Name, 0)
		if err != nil {
			return err
		}
		_, err = staging.ReceiveWhole(f, data)
		if err := errors.Join(err, data.Close()); err != nil {
			return err
		}
	}
	if !w.healed && w.oneIn(4) {
		n.armPowerLoss()
	}
	return staging.Install(snapshot.Manifest, self)
}

func (n *node) stage() (*datadir.Staging, error) {
	n.powerOn()
	return datadir.Stage(n.config, n.fs)
}

// survives reports whether a transfer that failed has made the switch all the same.
func (n *node) survives(err error, self vclock.Origin) bool {
	w := n.w
	for ; !n.dead; w.yield() {
		w.note("the transfer to %s fails", n.name)
		w.explain(err)
		if !injected(err) && !errors.Is(err, errInterrupted) && problem.KindOf(err) != problem.Unavailable {
			w.fail(fmt.Errorf("%s cannot take a snapshot: %w", n.name, err))
		}
		if n.disk.powerLost {
			n.losePower()
		}
		var staging *datadir.Staging
		staging, err = n.stage()
		if err == nil {
			w.fail(staging.Close())
			return staging.Was == self
		}
	}
	return false
}
