package keyview

import (
	"slices"

	"replicator/conflict"
	"replicator/internal/fold"
	"replicator/internal/fold/keyed"
	"replicator/vclock"
)

// A key with many unsettled writes keeps snapshots, so that a read applies only
// the writes since the last. A write that arrives out of order discards the snapshots after it.
const (
	snapshotEvery   = 32
	snapshotsPerKey = 32
	snapshotBytes   = 16 << 20
)

type keyID struct{ stream, key string }

// snapshot is a key's register after the write at some place. It has its events in common with the key's other snapshots.
type snapshot struct {
	after    vclock.Place
	register conflict.Register
}

type hotKeys struct {
	keys map[keyID][]snapshot
	// added counts the bytes added since the map was last emptied, less those thinned out.
	added int
	// settled is how many events the fold had taken at the last read, and votes covers the votes that were held.
	settled uint64
	votes   vclock.Clock
	// inOrder is set if nobody was missing then, and no vote had yet to settle.
	inOrder bool
}

// follow discards all snapshots if writes may have settled in another order than that of their places.
// That begins before the fold enters a view, and may be over by the next read.
func (h *hotKeys) follow(p fold.Progress, votes vclock.Clock) {
	inOrder := len(p.Presence.Missing) == 0 && p.Heads.Clock().Covers(votes)
	stayedInOrder := inOrder && h.inOrder && slices.Equal(votes, h.votes)
	if !stayedInOrder && p.Events.Position != h.settled {
		h.keys, h.added = nil, 0
	}
	h.settled, h.votes, h.inOrder = p.Events.Position, votes, inOrder
}

// size leaves out the events.
func (s snapshot) size() int {
	writes, _ := keyed.Measure(&s.register)
	return 256 * (1 + writes)
}

// latest returns the last snapshot of a key if it is ahead of the fold.
func (h *hotKeys) latest(id keyID, settled vclock.Place) (snapshot, bool) {
	all := h.keys[id]
	if len(all) == 0 || all[len(all)-1].after.Compare(settled) <= 0 {
		return snapshot{}, false
	}
	return all[len(all)-1], true
}

// add keeps a snapshot, whose events up to the place shared are counted already.
func (h *hotKeys) add(id keyID, s snapshot, shared vclock.Place) {
	if h.keys == nil || h.added > snapshotBytes {
		h.keys, h.added = map[keyID][]snapshot{}, 0
		shared = vclock.Place{}
	}
	for w := range s.register.Writes() {
		if w.Place.Compare(shared) > 0 {
			h.added += 2 * len(w.Event) // with its parsed fields
		}
	}
	all := append(h.keys[id], s)
	h.added += s.size()
	// Every second snapshot of the older half is dropped, so the gaps grow with age.
	if len(all) > snapshotsPerKey {
		for i := snapshotsPerKey/2 - 1; i > 0; i -= 2 {
			h.added -= all[i].size()
			all = slices.Delete(all, i, i+1)
		}
	}
	h.keys[id] = all
}

func (h *hotKeys) invalidate(stream string, key []byte, at vclock.Place) {
	if len(h.keys) == 0 {
		return
	}
	all := h.keys[keyID{stream, string(key)}]
	if i := slices.IndexFunc(all, func(s snapshot) bool { return s.after.Compare(at) >= 0 }); i >= 0 {
		h.keys[keyID{stream, string(key)}] = slices.Delete(all, i, len(all))
	}
}
