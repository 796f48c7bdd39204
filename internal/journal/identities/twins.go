package identities

import (
	"cmp"
	"slices"

	bolt "go.etcd.io/bbolt"

	dedupfile "replicator/internal/storage/dedupfile"
	"replicator/vclock"
)

// Twin is an event that shares its identity with others.
type Twin struct {
	Seq    uint64
	Others []vclock.Place // in settled order
}

// A note says that the event at own has a twin at other.
type note struct{ own, other spot }

// notePages holds notes in memory, by the page in which they will be stored.
type notePages map[pageID][]note

func compareNotes(a, b note) int {
	return cmp.Or(cmp.Compare(a.own.dot, b.own.dot), cmp.Compare(a.other.dot, b.other.dot))
}

// note needs x.mu.
func (x *Index) note(own, other spot) {
	id := pageOf(own.origin(), own.seq())
	x.notes[id] = append(x.notes[id], note{own, other})
	x.noted++
	o := &x.origins.list[own.origin()]
	o.LastNoted = max(o.LastNoted, own.seq())
}

// Twins returns the events of an origin, from number first to last inclusive,
// that have twins, in ascending order. It reflects every Add that has returned,
// so it may name a twin that is not yet committed.
func (x *Index) Twins(origin vclock.Origin, first, last uint64) ([]Twin, error) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	if err := x.err(); err != nil {
		return nil, err
	}
	o, ok := x.origins.index[origin]
	if !ok {
		return nil, nil
	}
	last = min(last, x.origins.list[o].LastNoted)
	if first > last {
		return nil, nil
	}
	var notes []note
	keep := func(page []note) {
		for _, n := range page {
			if seq := n.own.seq(); first <= seq && seq <= last && n.own.stamp >= x.twinsBefore {
				notes = append(notes, n)
			}
		}
	}
	from, to := pageOf(o, first), pageOf(o, last)
	x.notes.each(from, to, keep)
	if x.spilling != nil {
		x.spilling.notes.each(from, to, keep)
	}
	err := x.ids.View(func(tx *bolt.Tx) error {
		b := dedupfile.Bucket(tx, notesBucket)
		for id := from; id <= to; id++ {
			p := seekPage(b, id)
			id = p.id
			if id <= to {
				keep(p.notes())
			}
		}
		return nil
	})
	if err != nil {
		return nil, x.worker.Fail(err)
	}
	return x.group(notes), nil
}

func (pages notePages) each(from, to pageID, fn func([]note)) {
	if uint64(to-from) < uint64(len(pages)) {
		for id := from; id <= to; id++ {
			fn(pages[id])
		}
		return
	}
	for id, page := range pages {
		if from <= id && id <= to {
			fn(page)
		}
	}
}

func (x *Index) group(notes []note) []Twin {
	// During a spill, or after a replay, a note is both in memory and on disk.
	slices.SortFunc(notes, compareNotes)
	notes = slices.Compact(notes)
	places := make([]vclock.Place, len(notes))
	var twins []Twin
	start := 0
	for i, n := range notes {
		places[i] = x.origins.place(n.other)
		if end := i + 1; end == len(notes) || notes[end].own != n.own {
			others := places[start:end:end]
			slices.SortFunc(others, vclock.Place.Compare)
			twins, start = append(twins, Twin{n.own.seq(), others}), end
		}
	}
	return twins
}
