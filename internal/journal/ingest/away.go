package ingest

import (
	"replicator/internal/base/member"
	"replicator/internal/journal/batch"
	"replicator/vclock"
)

// A member that is away goes on writing within the last offer that it heard, while the others settle and
// so fill this disk. The room of that offer stays reserved, or its backlog might not fit when it returns.

// divide returns the offer to each member, given the room for all that is unsettled.
func (w *Writer) divide(room int64, held, settled batch.Heads) (each int64, _ error) {
	members := w.opts.Members()
	each = room / int64(len(members))
	var away member.Set
	if w.opts.Away != nil {
		away = w.opts.Away().Meet(members).Without(member.Set{member.Of(w.opts.Self)})
	}
	if len(away) == 0 {
		w.promised = nil
		return each, nil
	}
	promised := map[member.Member]uint64{}
	for _, m := range away {
		credit, known := w.promised[m]
		if !known {
			var err error
			credit, err = w.lastHeardBy(held.OfMember(m))
			if err != nil {
				return 0, err
			}
		}
		paid := settled.OfMember(m).Cost
		promised[m] = max(credit, paid+uint64(each))
		room -= int64(promised[m] - paid)
	}
	w.promised = promised
	return min(each, max(0, room)/int64(len(members)-len(away))), nil
}

// lastHeardBy returns the credit that this region gave a member when that last confirmed anything.
// It reads the next batch, since the journal keeps that one.
func (w *Writer) lastHeardBy(head batch.Head) (uint64, error) {
	next := vclock.Dot{Origin: w.opts.Self, Seq: head.Clock().Get(w.opts.Self) + 1}
	if !w.opts.Journal.Heads().Has(next) || w.opts.Journal.Trimmed().Has(next) {
		return 0, nil
	}
	b, err := w.opts.Journal.Find(next)
	if b == nil {
		return 0, err
	}
	return batch.Head{Deps: b.Deps, Share: b.Share}.Credit(head.Origin), nil
}
