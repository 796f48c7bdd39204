package dedup

import (
	"cmp"
	"runtime"
	"slices"

	bolt "go.etcd.io/bbolt"
)

// A filter is a blocked Bloom filter. A key's hi picks one cache line, in key
// order, so a filter is written as its run streams by. Its lo picks one bit in
// each of the line's seven words; the eighth word holds the checksum.
const (
	lineSize    = 64
	lineWords   = 7
	keysPerLine = 28
	// probeGroup lines and their pages stay in the processor's nearest caches.
	probeGroup = 128
)

type filterLine [lineWords]uint64

func (l *filterLine) add(lo uint64) {
	l[0] |= 1 << (lo & 63)
	l[1] |= 1 << (lo >> 6 & 63)
	l[2] |= 1 << (lo >> 12 & 63)
	l[3] |= 1 << (lo >> 18 & 63)
	l[4] |= 1 << (lo >> 24 & 63)
	l[5] |= 1 << (lo >> 30 & 63)
	l[6] |= 1 << (lo >> 36 & 63)
}

// mayHold has no branches, so that the cache misses of a batch overlap.
func mayHold(l *[lineSize]byte, lo uint64) bool {
	return 1&(le.Uint64(l[0:])>>(lo&63))&
		(le.Uint64(l[8:])>>(lo>>6&63))&
		(le.Uint64(l[16:])>>(lo>>12&63))&
		(le.Uint64(l[24:])>>(lo>>18&63))&
		(le.Uint64(l[32:])>>(lo>>24&63))&
		(le.Uint64(l[40:])>>(lo>>30&63))&
		(le.Uint64(l[48:])>>(lo>>36&63)) != 0
}

// candidates appends the indexes of the keys that the run may hold.
func (r *run) candidates(tx *bolt.Tx, keys []key, maybe []int) []int {
	if r.cached == nil {
		filter := r.filter().reader(tx)
		for i, k := range keys {
			if mayHold((*[lineSize]byte)(filter.block(scale(k.hi, r.lines))), k.lo) {
				maybe = append(maybe, i)
			}
		}
		return maybe
	}
	// One short load for each line puts the most cache misses in flight at once.
	for base := 0; base < len(keys); base += probeGroup {
		group := keys[base:min(base+probeGroup, len(keys))]
		var sum byte
		for _, k := range group {
			sum += r.cached[scale(k.hi, r.lines)*lineSize]
		}
		runtime.KeepAlive(sum)
		for i, k := range group {
			if mayHold((*[lineSize]byte)(r.cached[scale(k.hi, r.lines)*lineSize:]), k.lo) {
				maybe = append(maybe, base+i)
			}
		}
	}
	return maybe
}

// cacheFilters keeps on the heap as many filters as fit. Every run is probed
// equally often, so the smallest save the most for their size.
func (x *Index) cacheFilters() error {
	runs := slices.Clone(x.runs)
	slices.SortStableFunc(runs, func(a, b *run) int { return cmp.Compare(a.lines, b.lines) })
	room := x.opts.FilterCache
	var missing []*run
	x.mu.Lock()
	for _, r := range runs {
		room -= r.lines * lineSize
		if room < 0 {
			r.cached = nil
		} else if r.cached == nil {
			missing = append(missing, r)
		}
	}
	x.mu.Unlock()
	for _, r := range missing {
		lines := make([]byte, 0, r.lines*lineSize)
		err := x.View(func(tx *bolt.Tx) error {
			filter := r.filter().reader(tx)
			for i := range r.lines {
				lines = append(lines, filter.block(i)...)
			}
			return nil
		})
		if err != nil {
			return err
		}
		x.mu.Lock()
		r.cached = lines
		x.mu.Unlock()
	}
	return nil
}
