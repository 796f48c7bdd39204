package fold

import (
	"cmp"
	"fmt"
	"slices"

	"replicator/internal/base/codec"
	"replicator/internal/base/member"
	"replicator/internal/journal/batch"
	"replicator/internal/storage/keyspace"
	"replicator/internal/storage/store"
	"replicator/vclock"
)

// Absence is the latest time that a member was missing. It is for people, and no result depends on it.
type Absence struct {
	Member member.Member
	// Since and Until are log times. Until is zero while the member is missing.
	Since, Until vclock.Stamp
	// Events counts its late events, and Keys and Results what they changed.
	Events, Keys, Results uint64

	// first is the stamp of its first late event.
	first vclock.Stamp
}

// Absences is never changed in place.
type Absences []Absence

// follow begins an absence for each member that has gone missing, and ends those of the others.
func (as Absences) follow(missing, members member.Set, now vclock.Stamp) (next Absences) {
	for _, m := range members {
		i := slices.IndexFunc(as, func(a Absence) bool { return a.Member == m })
		switch ongoing := i >= 0 && as[i].Until == 0; {
		case missing.Has(m) && !ongoing:
			next = append(next, Absence{Member: m, Since: now})
		case !missing.Has(m) && ongoing:
			next = append(next, as[i])
			next[len(next)-1].Until = now
		case i >= 0:
			next = append(next, as[i])
		}
	}
	return next
}

// ongoing returns a member's absence if it is missing, or else nil. A present member's batches are late too during a vote, and do not count.
func (as Absences) ongoing(by vclock.Origin) *Absence {
	i := slices.IndexFunc(as, func(a Absence) bool { return a.Member == member.Of(by) && a.Until == 0 })
	if i < 0 {
		return nil
	}
	return &as[i]
}

// countLate counts the events that a late batch brings.
func (p *Progress) countLate(b *batch.Batch, events int) {
	p.Absences = slices.Clone(p.Absences)
	if a := p.Absences.ongoing(b.Origin); a != nil {
		a.Events, a.first = a.Events+uint64(events), cmp.Or(a.first, b.Stamp)
	}
}

// countChanged counts what a step's late events have changed, unless one of the same absence was the last to change it.
func (f *Fold) countChanged(p *Progress) {
	if len(f.changedLate) == 0 {
		return
	}
	p.Absences = slices.Clone(p.Absences)
	for _, c := range f.changedLate {
		switch a := p.Absences.ongoing(c.By); {
		case a == nil, c.Last.Origin.Region == c.By.Region && c.Last.Stamp >= a.first:
		case c.IsKey:
			a.Keys++
		default:
			a.Results++
		}
	}
	f.changedLate = f.changedLate[:0]
}

func (as Absences) encode() []byte {
	var w codec.Writer
	for _, a := range as {
		w.Member(a.Member)
		w.Stamp(a.Since)
		w.Stamp(a.Until)
		w.Uint(a.Events)
		w.Uint(a.Keys)
		w.Uint(a.Results)
		w.Stamp(a.first)
	}
	return w
}

func loadAbsences(state *store.Store) (as Absences, _ error) {
	data, _ := state.Get(keyspace.Absences.Key())
	r := codec.NewReader(data)
	for r.More() {
		as = append(as, Absence{r.Member(), r.Stamp(), r.Stamp(), r.Uint(), r.Uint(), r.Uint(), r.Stamp()})
	}
	if err := r.Close(); err != nil {
		return nil, fmt.Errorf("read the members' absences: %w", err)
	}
	return as, state.Err()
}
