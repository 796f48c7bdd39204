// Package membership says who belongs to a mesh. Changes are control records. The
// fold applies them to the Roster in settled order, so every region has the same
// epochs. A lost member keeps anything from settling, so its fences also act as
// soon as they are held; Live follows those.
package membership

import (
	"cmp"
	"slices"

	"replicator/internal/base/member"
	"replicator/vclock"
)

// The limits of a mesh. Every clock names each member that it has ever had.
const (
	MaxMembers = 16
	MaxTenures = 200
)

// Tenure is the record of one member, present or past.
type Tenure struct {
	member.Member
	// Addresses is empty for a founder, whose peers have it in their files.
	Addresses []string
	// From is the stamp of its admission, and Until that of its removal, or zero.
	From, Until vclock.Stamp
	Heir        member.Member
}

// Roster is the membership at one place in settled order. It is never changed.
type Roster struct {
	// Epoch counts the changes.
	Epoch   uint16
	Members member.Set
	// Tenures is in the order of admission.
	Tenures []Tenure
	Fences  Fences
}

// Found returns the first roster of a mesh.
func Found(founders []string) *Roster {
	r := &Roster{}
	for _, region := range founders {
		m := member.Member{Region: region}
		r.Members = r.Members.Merge(member.Set{m})
		r.Tenures = append(r.Tenures, Tenure{Member: m})
	}
	return r
}

// Latest returns a region's present or last tenure.
func (r *Roster) Latest(region string) (Tenure, bool) {
	for _, t := range slices.Backward(r.Tenures) {
		if t.Region == region {
			return t, true
		}
	}
	return Tenure{}, false
}

// Regions returns the sorted names of all that have ever been members. Rules may
// go on naming a removed one, which has an heir, and may come back.
func (r *Roster) Regions() (names []string) {
	for _, t := range r.Tenures {
		names = append(names, t.Region)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Removed reports whether m was a member, and is one no more.
func (r *Roster) Removed(m member.Member) bool {
	return slices.ContainsFunc(r.Tenures, func(t Tenure) bool { return t.Member == m && t.Until != 0 })
}

// Apply returns the roster after a record. A record that has no effect returns r itself.
func (r *Roster) Apply(rec Record, by member.Member, at vclock.Stamp) *Roster {
	switch {
	case !r.Members.Has(by):
		return r
	case rec.Fence != nil:
		next := *r
		next.Fences = r.Fences.With(by, *rec.Fence)
		for dropped := true; dropped; {
			dropped = next.dropFenced(at)
		}
		return &next
	case rec.Addition.Epoch != r.Epoch || r.Refusal(rec.Addition.Region) != "":
		return r
	}
	next, m := *r, member.Member{Region: rec.Addition.Region, Epoch: r.Epoch + 1}
	next.Epoch, next.Members = m.Epoch, r.Members.Merge(member.Set{m})
	next.Tenures = append(slices.Clip(r.Tenures), Tenure{Member: m, Addresses: rec.Addition.Addresses, From: at})
	return &next
}

// Refusal says why a region cannot be added, or nothing if it can.
func (r *Roster) Refusal(region string) string {
	switch _, taken := r.Members.Named(region); {
	case taken:
		return "it is a member already"
	case len(r.Members) >= MaxMembers:
		return "the mesh has the most members that it can have"
	case len(r.Tenures) >= MaxTenures:
		return "the mesh has had the most members that it can ever have"
	}
	return ""
}

// dropFenced removes one set of members that all the others have fenced, if there is one.
func (r *Roster) dropFenced(at vclock.Stamp) bool {
	for _, s := range r.Fences {
		lost := r.Members.Meet(s.Lost)
		if len(lost) == 0 || lost.Has(s.By) || len(r.Fences.Unsigned(r.Members, lost)) > 0 {
			continue
		}
		heir := heirAmong(r.Members.Without(lost), r.Fences)
		r.Epoch++
		r.Members = r.Members.Without(lost)
		r.Tenures = slices.Clone(r.Tenures)
		for i, t := range r.Tenures {
			if lost.Has(t.Member) {
				r.Tenures[i].Until, r.Tenures[i].Heir = at, heir
			}
		}
		r.Fences = slices.DeleteFunc(slices.Clone(r.Fences), func(s Signature) bool { return lost.Has(s.By) })
		return true
	}
	return false
}

// heirAmong goes by the oldest survivor's fence, since two operators may have named
// different heirs. An addition that crosses the removal then cannot change the heir.
func heirAmong(survivors member.Set, fences Fences) member.Member {
	oldest := slices.MinFunc(survivors, func(a, b member.Member) int { return cmp.Compare(a.Epoch, b.Epoch) })
	if heir, survives := survivors.Named(fences.Of(oldest).Heir); survives {
		return heir
	}
	return oldest
}

// Owner returns the member that answers for m now: m itself, or an heir.
func (r *Roster) Owner(m member.Member) member.Member {
	for _, t := range r.Tenures {
		if t.Member == m && t.Until != 0 {
			return r.Owner(t.Heir)
		}
	}
	return m
}

// Heir returns the member that took over from m, which has been removed.
func (r *Roster) Heir(m member.Member) member.Member {
	return r.Tenures[slices.IndexFunc(r.Tenures, func(t Tenure) bool { return t.Member == m })].Heir
}

// At returns the member that a region's name stood for at a stamp.
func (r *Roster) At(region string, at vclock.Stamp) member.Member {
	m, found := member.Member{Region: region}, false
	for _, t := range r.Tenures {
		if t.Region == region && (!found || t.From <= at) {
			m, found = t.Member, true
		}
	}
	return m
}
