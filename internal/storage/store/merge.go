package store

import (
	"bytes"
	"slices"
)

const (
	// mergeWidth is the least number of similar runs worth merging.
	mergeWidth = 4
	// maxDeadSpans is the number of deleted ranges after which a segment is rewritten.
	maxDeadSpans = 32
)

// planMerge picks the merge to advance: planned[from:to] drain into planned[to].
// Runs newer than an unfinished merge may start one of their own, which goes
// first, so a long merge does not let them pile up. There is no work if from == to.
func planMerge(runs []*run, segmentSize int) (planned []*run, from, to int) {
	busy := slices.IndexFunc(runs, func(r *run) bool { return r.draining })
	if busy < 0 {
		from, to = pickRuns(runs, segmentSize)
		if from == to && mostlyTombstones(runs) {
			from, to = 0, len(runs)
		}
	} else {
		from, to = pickRuns(runs[:busy], segmentSize)
		if from == to {
			for to = busy; runs[to].draining; {
				to++
			}
			return runs, busy, to
		}
	}
	if from == to {
		return nil, 0, 0
	}
	planned = slices.Insert(slices.Clone(runs), to, newRun(nil, false))
	for i := from; i < to; i++ {
		planned[i] = newRun(planned[i].parts, true)
	}
	return planned, from, to
}

// pickRuns finds adjacent runs of which none is much larger than the newer ones
// together. Sizes then grow geometrically with age, which keeps both the number
// of runs and the number of times that a record is rewritten logarithmic.
func pickRuns(runs []*run, segmentSize int) (from, to int) {
	for from = range runs {
		sum := max(runs[from].size, int64(segmentSize/16))
		for to = from + 1; to < len(runs) && runs[to].size <= sum+sum/4; to++ {
			sum += runs[to].size
		}
		if to-from >= mergeWidth {
			return from, to
		}
	}
	return 0, 0
}

// mostlyTombstones is true when about half of the values may have been deleted.
func mostlyTombstones(runs []*run) bool {
	var records, tombstones int64
	for _, r := range runs {
		records += r.records
		tombstones += r.tombstones
	}
	return 3*tombstones > records
}

// merge moves the lowest keys of runs[from:to] to the end of runs[to]. Every
// step leaves a valid store and frees what it has read, so a merge needs little
// spare room, and goes on after a restart.
func (s *Store) merge(runs []*run, from, to int) error {
	b := &s.file.builder
	var it iterator
	for _, r := range runs[from:to] {
		it.add(&runCursor{run: r}, nil, [2]spans{})
	}
	for it.current() != nil && len(b.built) < segmentsPerCommit && it.passed < 4*segmentsPerCommit*b.segmentSize {
		if p := it.wholePart(); p != nil && p.size >= b.segmentSize/2 {
			b.adopt(*p)
			it.skipPart()
			continue
		}
		b.keep(&it.current().record, runs[to+1:])
		it.next()
	}
	done := spans{{to: afterAll}}
	if r := it.current(); r != nil {
		done[0].to = bytes.Clone(r.key)
	}
	runs = slices.Clone(runs)
	for i := from; i < to; i++ {
		runs[i] = runs[i].without(done)
	}
	runs[to] = newRun(slices.Concat(runs[to].parts, b.take()), false)
	return s.commit(runs)
}

// wholePart returns the part that starts at the current record, if merging would
// only copy it, as is usual with ascending keys. All sources must be runs.
func (it *iterator) wholePart() *part {
	c := it.current().cursor.(*runCursor)
	if !c.atStart {
		return nil
	}
	p := &c.run.parts[c.part]
	if len(p.dead) > 0 || p.tombstones > 0 || len(it.sources) > 1 && bytes.Compare(it.sources[1].key, p.last) <= 0 {
		return nil
	}
	return p
}

// skipPart moves past the part that wholePart returned.
func (it *iterator) skipPart() {
	c := it.current().cursor.(*runCursor)
	c.part, c.block, c.rest = c.part+1, 0, nil
	it.advance(0)
}

// keep adds r, unless it is a tombstone with nothing to hide in the older runs.
func (b *builder) keep(r *record, older []*run) {
	if r.tombstone {
		hash := filterHash(r.key)
		if !slices.ContainsFunc(older, func(o *run) bool { return o.candidate(r.key, hash) != nil }) {
			return
		}
	}
	b.add(r)
}

// reclaim rewrites one segment that range deletions have left half empty, or with too many holes.
func (s *Store) reclaim(runs []*run) (worked bool, err error) {
	for i, r := range runs {
		j := slices.IndexFunc(r.parts, func(p part) bool { return 2*p.deadBytes > p.blocksLen || len(p.dead) > maxDeadSpans })
		if j < 0 {
			continue
		}
		c := runCursor{run: newRun(r.parts[j:j+1], false)}
		for rec := new(record); c.next(rec); {
			s.file.keep(rec, runs[i+1:])
		}
		runs = slices.Clone(runs)
		runs[i] = newRun(slices.Concat(r.parts[:j], s.file.take(), r.parts[j+1:]), false)
		return true, s.commit(runs)
	}
	return false, nil
}
