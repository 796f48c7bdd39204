package membership

import (
	"slices"

	"replicator/internal/base/member"
	"replicator/internal/journal/batch"
)

// AwaitedInRebuild is Awaited for a fold that is being rebuilt from the journal, and so
// passes again through changes of members that were complete long ago.
func (l *Live) AwaitedInRebuild(r *Roster) member.Set {
	if l.self.Epoch > r.Epoch {
		// Everything up to this member's admission had settled in the snapshot that it began with.
		return nil
	}
	fences, awaited := l.Fences(), l.Awaited(r)
	own := fences.Of(l.self)
	// A removal that is under way must not hide an earlier one, which all have signed.
	for _, s := range fences {
		lost := r.Members.Meet(own.Lost).Meet(s.Lost)
		unmade := func(t Signature) bool {
			return slices.ContainsFunc(t.Cuts, func(c batch.Cut) bool { return lost.Has(c.Member) && !own.Cuts.Cover(batch.Cuts{c}) })
		}
		if len(fences.Unsigned(r.Members, lost)) == 0 && !slices.ContainsFunc(fences, unmade) {
			awaited = awaited.Without(lost)
		}
	}
	return awaited
}
