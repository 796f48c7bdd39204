package workflow

import (
	"bytes"
	"slices"

	"replicator/internal/base/codec"
	"replicator/internal/base/member"
	"replicator/internal/journal/batch"
	"replicator/internal/mesh/membership"
	"replicator/internal/workflow/sagaevent"
)

// reviewAtOnce bounds the instances that one step looks through.
const reviewAtOnce = 1024

// duty says which instances a driver drives, and so which have timers in its store. It changes when a region inherits, when
// a node comes to lead, and when the store is a copy of another's.
type duty struct {
	// members are those whose instances this region drives.
	members member.Set
	writes  bool
	cuts    batch.Cuts
	// unreviewed is the key from which instances have yet to be looked at under this duty, if any.
	unreviewed []byte
}

func (u duty) write(w *codec.Writer) {
	w.Len(len(u.members))
	for _, m := range u.members {
		w.Member(m)
	}
	w.Bool(u.writes)
	u.cuts.Write(w)
	w.Bytes(u.unreviewed)
}

func readDuty(r *codec.Reader) (u duty) {
	for range r.Len() {
		u.members = append(u.members, r.Member())
	}
	u.writes = r.Bool()
	u.cuts = batch.ReadCuts(r)
	u.unreviewed = bytes.Clone(r.Bytes())
	return u
}

// Lead makes a follower take over timers and unsent commands. The journal must
// already hold all that earlier leaders wrote.
func (d *Driver) Lead() { d.follower.Store(false) }

// Follow makes the driver write nothing from its next step on.
func (d *Driver) Follow() { d.follower.Store(true) }

// updateDuty works out the present duty, and starts a review if it has changed. It goes by the
// fold's roster and not by the fences, since the journal is sure to hold all of a member's
// decisions only once the fold has dropped that member.
func (d *Driver) updateDuty(roster *membership.Roster) {
	next := duty{writes: !d.follower.Load(), cuts: d.opts.Journal.Cuts()}
	self := member.Of(d.opts.Self)
	if roster != d.roster {
		d.roster = roster
		d.owned = nil
		for _, t := range append([]membership.Tenure{{Member: self}}, roster.Tenures...) {
			if roster.Owner(t.Member) == self {
				d.owned = d.owned.Merge(member.Set{t.Member})
			}
		}
	}
	next.members = d.owned
	if next.writes == d.duty.writes && slices.Equal(next.members, d.duty.members) && d.duty.cuts.Cover(next.cuts) {
		return
	}
	if next.writes && (!d.duty.writes || !d.duty.members.Covers(next.members)) {
		d.startedAt = d.opts.Clock.Elapsed()
	}
	if len(d.watched) > 0 {
		next.unreviewed = []byte{instanceKeys}
	}
	d.duty = next
}

// review schedules the next group of instances anew after a change of duty, and
// reports whether there were any left.
func (d *Driver) review() bool {
	from := d.duty.unreviewed
	if len(from) == 0 {
		return false
	}
	var refs []sagaevent.Ref
	d.duty.unreviewed = nil
	d.store.Scan(from, []byte{instanceKeys + 1}, func(key, _ []byte) bool {
		if len(refs) == reviewAtOnce {
			d.duty.unreviewed = bytes.Clone(key)
			return false
		}
		refs = append(refs, readRef(key[1:]))
		return true
	})
	for _, ref := range refs {
		if d.store.Dirty() >= checkpointBytes && ref != refs[0] {
			d.duty.unreviewed = appendRef([]byte{instanceKeys}, ref)
			break
		}
		in := d.loadAsStored(ref)
		if in == nil {
			continue
		}
		dropped := in.dropVoid(ref, d.duty.cuts)
		if dropped || !in.Finished() || len(in.unreported) > 0 || d.reopens(in) {
			in.timer = 0
			d.changed(ref, in)
		}
	}
	return true
}

// reopens reports whether a late abort or success has given a finished instance more to do.
func (d *Driver) reopens(in *instance) bool {
	_, _, pending := in.Next()
	return pending || d.owesReport(in)
}
