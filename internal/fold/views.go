package fold

import (
	"cmp"
	"fmt"
	"slices"

	"replicator/internal/base/codec"
	"replicator/internal/base/member"
	"replicator/internal/base/wire"
	"replicator/internal/journal/batch"
	"replicator/internal/mesh/settle"
	"replicator/internal/mesh/views"
	"replicator/internal/storage/keyspace"
	"replicator/internal/storage/store"
	"replicator/vclock"
)

// Presence is who takes part in settling, at the fold's place. It is never changed.
type Presence struct {
	// View is the one that the fold is in, which it entered at the log time Since.
	View  views.View
	Since vclock.Stamp
	// Missing is the members whose batches may still come late: those that are away, and those
	// that were, until the fold has passed all that they wrote meanwhile.
	Missing member.Set

	// votes has the records that the fold has passed.
	votes *views.State
	// leases says how far idleness may take each member. It has all of them under suspend_after, and else the missing.
	leases []lease
}

// HasVotes reports whether the fold has passed a vote. The batches after one can be late, also in the first view.
func (p *Presence) HasVotes() bool { return p.votes.HasVotes() }

type lease struct {
	member member.Member
	until  vclock.Stamp
}

func (p *Presence) leaseOf(m member.Member) int {
	return slices.IndexFunc(p.leases, func(l lease) bool { return l.member == m })
}

// HeardUntil returns the log time, or the oldest lease if that is earlier. What expires counts from there,
// so that the fold still has what an away member's batches belong with.
func (p Progress) HeardUntil() vclock.Stamp {
	until := p.now
	for _, l := range p.Presence.leases {
		until = min(until, l.until)
	}
	return until
}

// Members returns the roster's members, and those of them that fences excuse.
func (f *Fold) Members() views.Members {
	roster := f.progress.Load().Roster
	return views.Members{All: roster.Members, Lost: roster.Members.Without(f.opts.Awaited(roster))}
}

// Views returns the views as the journal has them, which may be ahead of the fold's.
func (f *Fold) Views() (views.Held, error) { return f.views.Read() }

func (f *Fold) foldedViews() (*views.State, vclock.Clock) {
	p := f.progress.Load()
	return p.Presence.votes, p.Heads.Clock()
}

// enterView changes the view at the first batch that stands in it. That is never a tick, which
// may have another place in another region.
func (tx Tx) enterView(b settle.Entry) error {
	before := tx.Presence
	if b.View.Number == before.View.Number {
		return nil
	}
	next := *before
	next.View, next.Since = b.View, b.LogTime
	next.Missing = before.Missing.Merge(b.View.Away)
	tx.logView(before.View, b)
	return tx.setPresence(next)
}

// logView logs who has gone and who is back.
func (tx Tx) logView(before views.View, b settle.Entry) {
	for _, m := range b.View.Away.Without(before.Away).Meet(tx.Roster.Members) {
		tx.LogChange(b.LogTime, b.View.By, b.View.Author, wire.ChangeRegionSuspended, m.Region)
	}
	for _, m := range before.Away.Without(b.View.Away).Meet(tx.Roster.Members) {
		tx.LogChange(b.LogTime, b.View.By, b.View.Author, wire.ChangeRegionReadmitted, m.Region)
	}
}

// ApplyVote applies a record about views. The one with which a member enters the fold's view comes after all that it wrote while away.
func (tx Tx) ApplyVote(b *batch.Batch) error {
	rec, err := views.ReadRecord(b.Record())
	if err != nil {
		return err
	}
	next := *tx.Presence
	next.votes = next.votes.Apply(rec, b).From(next.View.Number)
	if rec.Kind == views.Enter && rec.View == next.View.Number {
		next.Missing = next.Missing.Without(member.Set{member.Of(b.Origin)})
	}
	return tx.setPresence(next)
}

// ApplyLease lets idleness take the record's author as far as its stamp. All its earlier events have been folded.
func (tx Tx) ApplyLease(b *batch.Batch) error {
	next, i := *tx.Presence, tx.Presence.leaseOf(member.Of(b.Origin))
	if i < 0 {
		return nil
	}
	next.leases = slices.Clone(next.leases)
	next.leases[i].until = max(next.leases[i].until, b.Stamp)
	return tx.setPresence(next)
}

// reviewPresence follows a change of the rules or the members.
func (tx Tx) reviewPresence() error {
	if tx.Rules.SuspendAfter == 0 && len(tx.Presence.leases) == 0 {
		return nil
	}
	return tx.setPresence(*tx.Presence)
}

// setPresence changes who is missing and how far each member's lease reaches. The time up to here counts as before.
func (tx Tx) setPresence(next Presence) error {
	tx.fold.advanceWatermarks(tx.Progress)
	next.Missing = next.Missing.Meet(tx.Roster.Members)
	leased, before := next.Missing, next
	if tx.Rules.SuspendAfter > 0 {
		leased = tx.Roster.Members
	}
	next.leases = nil
	for _, m := range leased {
		l := lease{m, tx.now}
		if i := before.leaseOf(m); i >= 0 {
			l = before.leases[i]
		}
		next.leases = append(next.leases, l)
	}
	tx.Presence = &next
	tx.Absences = tx.Absences.follow(next.Missing, tx.Roster.Members, tx.now)
	tx.State.Put(keyspace.Presence.Key(), next.encode())
	for _, j := range tx.fold.jobs {
		tx.Limit(j.task)
	}
	return tx.State.Err()
}

// limitIdleness lowers the limits that the sources set to each member's lease.
func (p Progress) limitIdleness(limits map[string]vclock.Stamp) map[string]vclock.Stamp {
	for _, l := range p.Presence.leases {
		if limit, limited := limits[l.member.Region]; !limited || l.until < limit {
			limits[l.member.Region] = l.until
		}
	}
	return limits
}

func (p Presence) encode() []byte {
	var w codec.Writer
	p.View.Write(&w)
	w.Stamp(p.Since)
	w.Members(p.Missing)
	w.Len(len(p.leases))
	for _, l := range p.leases {
		w.Member(l.member)
		w.Stamp(l.until)
	}
	w.Raw(p.votes.Encode())
	return w
}

func loadPresence(state *store.Store) (_ *Presence, err error) {
	data, found := state.Get(keyspace.Presence.Key())
	if !found {
		return &Presence{votes: views.First()}, state.Err()
	}
	r := codec.NewReader(data)
	p := &Presence{View: views.ReadView(r), Since: r.Stamp(), Missing: r.Members()}
	for range r.Len() {
		p.leases = append(p.leases, lease{r.Member(), r.Stamp()})
	}
	p.votes, err = views.Decode(r.Rest())
	if err := cmp.Or(err, r.Close()); err != nil {
		return nil, fmt.Errorf("read who is present: %w", err)
	}
	return p, nil
}
