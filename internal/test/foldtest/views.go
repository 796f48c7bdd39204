package foldtest

import (
	"slices"

	"replicator/internal/base/member"
	"replicator/internal/journal/batch"
	"replicator/internal/mesh/views"
)

// ChangeView has the regions on one side of the network choose a view in which the given ones are away, and
// enter it. That side must be a majority, and have the first region that is not away. With nobody given, all are readmitted.
func (h *History) ChangeView(away ...int) {
	h.t.Helper()
	var ms views.Members
	var wanted views.View
	opener := -1
	for r := range h.regions {
		ms.All = append(ms.All, h.member(r))
		if slices.Contains(away, r) {
			wanted.Away = append(wanted.Away, h.member(r))
		} else if opener < 0 {
			opener = r
		}
	}
	h.Exchange()
	before := h.views(opener)
	h.Control(opener, views.Topic, before.Open(h.member(opener)).Encode())
	for wrote := true; wrote; {
		wrote = false
		for r := range h.regions {
			h.Exchange()
			rec, due := h.views(r).Reply(h.member(r))
			if !due {
				rec, due = h.views(r).Propose(h.member(r), ms, h.Held(r), wanted)
			}
			if due {
				h.Control(r, views.Topic, rec.Encode())
				wrote = true
			}
		}
	}
	if h.views(opener).Latest().Number == before.Latest().Number {
		h.t.Fatalf("r%d is not with a majority, so no view was chosen", opener)
	}
}

// Lease has a region write a lease.
func (h *History) Lease(r int) *batch.Batch { return h.Control(r, views.LeaseTopic, nil) }

// Exchange gives each region all that the others on its side hold.
func (h *History) Exchange() {
	for to := range h.regions {
		for from := range h.regions {
			h.Deliver(from, to)
		}
	}
}

// Confirm exchanges leases and ticks on each side of the network, until all that can settle there has.
func (h *History) Confirm() {
	h.Exchange()
	for r := range h.regions {
		h.Lease(r)
	}
	for range 2 {
		h.Exchange()
		for r := range h.regions {
			h.Tick(r)
		}
	}
	h.Exchange()
}

// HeldBy returns the batches that a region holds, in a causal order.
func (h *History) HeldBy(r int) []*batch.Batch {
	return slices.DeleteFunc(slices.Clone(h.Batches), func(b *batch.Batch) bool { return !h.regions[r].Held.Has(b.Last()) })
}

func (h *History) member(r int) member.Member { return member.Of(h.regions[r].Origin) }

func (h *History) views(r int) *views.State {
	state := views.First()
	for _, b := range h.Batches {
		if b.Stream == views.Topic && h.regions[r].Held.Has(b.Last()) {
			rec, err := views.ReadRecord(b.Record())
			must(h.t, err)
			state = state.Apply(rec, b)
		}
	}
	return state
}
