package workflow

import (
	"bytes"
	"slices"

	"replicator/internal/base/codec"
	"replicator/internal/base/member"
	"replicator/internal/fold"
	"replicator/internal/journal/batch"
	"replicator/internal/mesh/membership"
	"replicator/internal/workflow/sagaevent"
	"replicator/saga"
	"replicator/vclock"
)

// reviewAtOnce bounds the instances that one step looks through.
const reviewAtOnce = 1024

// duty is what a store's timers were set for. It changes when a region inherits, when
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
	u.writes, u.cuts, u.unreviewed = r.Bool(), batch.ReadCuts(r), bytes.Clone(r.Bytes())
	return u
}

// Lead makes a follower take over timers and unsent commands. The journal must
// already hold all that earlier leaders wrote.
func (d *Driver) Lead() { d.follower.Store(false) }

// Follow makes the driver write nothing from its next step on.
func (d *Driver) Follow() { d.follower.Store(true) }

// assume goes by the fold's roster and not by the fences, since only once the fold
// has dropped a member does the journal surely hold all that it ever decided.
func (d *Driver) assume(roster *membership.Roster) {
	next, self := duty{writes: !d.follower.Load(), cuts: d.opts.Journal.Cuts()}, member.Of(d.opts.Self)
	if roster != d.roster {
		d.roster, d.owned = roster, nil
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

// review arranges what some more instances have to do under a new duty, and
// reports whether there were any to look at.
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
		if in := d.loadAsStored(ref); in != nil && (in.dropVoid(ref, d.duty.cuts) || !in.Finished() || len(in.unreported) > 0) {
			in.timer = 0
			d.changed(ref, in)
		}
	}
	return true
}

// hear keeps a start, unless its member has one already, and reports whether it did.
func (in *instance) hear(start *saga.Track) bool {
	if in.Track(start.Driver()) != nil || slices.ContainsFunc(in.heard, func(t *saga.Track) bool { return t.Driver() == start.Driver() }) {
		return false
	}
	in.heard = append(in.heard, start)
	return true
}

// begin gives an instance that nobody has decided on the track of the first start
// that one of the members accepted, or else none.
func (in *instance) begin(members member.Set) {
	if in.started() && len(in.Leader().Decisions) > 0 {
		return
	}
	in.Tracks = nil
	if i := slices.IndexFunc(in.heard, func(t *saga.Track) bool { return members.Has(t.Driver()) }); i >= 0 {
		in.AddTrack(in.heard[i])
	}
}

func (in *instance) lastHeard() (last vclock.Stamp) {
	for _, t := range in.heard {
		last = max(last, t.Start.Stamp)
	}
	for _, n := range in.Notices {
		last = max(last, n.Stamp)
	}
	return last
}

// passedOver reports whether nobody will begin an instance: its rule is gone, and
// those who may have seen the start first have long lived on without a decision.
func (d *Driver) passedOver(p fold.Progress, name string, in *instance) bool {
	awaited := func(t *saga.Track) bool {
		since := t.Start.Stamp
		for _, tenure := range p.Roster.Tenures {
			since = max(since, tenure.Until)
		}
		inForce := d.inForce[name] != nil && !d.began[name].Has(t.Start.Dot)
		return inForce || p.Heads.OfMember(p.Roster.Owner(t.Driver())).Stamp <= since.Add(keptFor(p))
	}
	return len(in.unreported) == 0 && in.lastHeard().Add(keptFor(p)) < p.LogTime() && !slices.ContainsFunc(in.heard, awaited)
}
