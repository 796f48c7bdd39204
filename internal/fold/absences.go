package fold

import (
	"fmt"
	"slices"

	"replicator/internal/base/codec"
	"replicator/internal/base/member"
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

// with adds to the counts of a member that is missing. A present member's batches are late too during a vote, and do not count.
func (as Absences) with(more Absence) Absences {
	i := slices.IndexFunc(as, func(a Absence) bool { return a.Member == more.Member && a.Until == 0 })
	if i < 0 {
		return as
	}
	as = slices.Clone(as)
	as[i].Events += more.Events
	as[i].Keys += more.Keys
	as[i].Results += more.Results
	return as
}

// noteChanged is task.Env.LateChanged. The step adds the counts to its progress when it ends.
func (f *Fold) noteChanged(by vclock.Origin, keys, results uint64) {
	f.changedLate = append(f.changedLate, Absence{Member: member.Of(by), Keys: keys, Results: results})
}

func (f *Fold) countChanged(p *Progress) {
	for _, more := range f.changedLate {
		p.Absences = p.Absences.with(more)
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
	}
	return w
}

func loadAbsences(state *store.Store) (as Absences, _ error) {
	data, _ := state.Get(keyspace.Absences.Key())
	r := codec.NewReader(data)
	for r.More() {
		as = append(as, Absence{r.Member(), r.Stamp(), r.Stamp(), r.Uint(), r.Uint(), r.Uint()})
	}
	if err := r.Close(); err != nil {
		return nil, fmt.Errorf("read the members' absences: %w", err)
	}
	return as, state.Err()
}
