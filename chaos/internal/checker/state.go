package checker

import (
	"maps"
	"slices"

	"replicator/internal/base/wire"
)

// State is what one region holds once the mesh has healed and come to rest.
type State struct {
	Status  wire.Status
	Digest  wire.Digest
	Digests wire.Digests
	// Keys has every key, by stream, and Windows every result, by rule.
	Keys    map[string][]wire.Key
	Windows map[string][]wire.WindowResult
	Sagas   []wire.Saga
}

// State records a region's final state. The caller also reads every stream there to its
// end, the derived ones too, and calls Finish on each Reader.
func (c *Checker) State(region string, s State) {
	c.Digest(region, s.Digest)
	c.Digests(region, s.Digests)
	for _, w := range c.cfg.Windows {
		c.Windows(region, w.Name, s.Windows[w.Name])
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.regions[c.index(region)].state = &s
}

type digestID struct {
	stream string
	events uint64
}

type sighting struct{ region, digest string }

// Digest records a region's digest, at any time. Equal counts must have equal digests.
func (c *Checker) Digest(region string, d wire.Digest) {
	c.Digests(region, wire.Digests{Streams: map[string]wire.Digest{"the published events": d}})
}

// Digests is Digest for the derived streams.
func (c *Checker) Digests(region string, all wire.Digests) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(all.Streams)) {
		d := all.Streams[name]
		first, ok := c.results.digests[digestID{name, d.Events}]
		if !ok {
			c.results.digests[digestID{name, d.Events}] = sighting{region, d.Digest}
			continue
		}
		promise := Convergent
		if first.region == region {
			promise = Final
		}
		c.found.checked(promise, 1)
		if first.digest != d.Digest {
			c.found.add(promise, "after %d of %s, %s has the digest %s, and %s had %s", d.Events, name, region, d.Digest, first.region, first.digest)
		}
	}
}

// judgeStates checks the members' final states against each other and against the events.
func (c *Checker) judgeStates(out *report) {
	members := slices.DeleteFunc(slices.Clone(c.regions), func(r *region) bool { return r.removed || r.state == nil })
	if len(members) == 0 {
		return
	}
	first := members[0]
	for _, r := range members[1:] {
		out.checked(Convergent, 1)
		if a, b := first.state.Digest.Events, r.state.Digest.Events; a != b {
			out.add(Convergent, "in the end %s has settled %d events, and %s %d", first.name, a, r.name, b)
		}
		if a, b := first.state.Digests.Streams, r.state.Digests.Streams; !maps.Equal(a, b) {
			out.add(Convergent, "in the end the derived streams of %s are %v, and those of %s %v", first.name, a, r.name, b)
		}
	}
	c.judgeCount(out, members)
	for _, w := range c.cfg.Windows {
		c.judgeWindow(out, w, members)
	}
	for _, k := range c.cfg.Keyed {
		c.judgeKeys(out, k, members)
	}
	for _, j := range c.cfg.Joins {
		c.judgeJoin(out, j)
	}
	for _, s := range c.cfg.Sagas {
		c.judgeSaga(out, s, members)
	}
}

// judgeCount checks the digests' counts against the distinct events of the final feeds.
func (c *Checker) judgeCount(out *report, members []*region) {
	var distinct uint64
	for _, s := range c.streams {
		var seen set
		for _, n := range s.order {
			if !seen.has(n) {
				seen.add(n)
				distinct++
			}
		}
	}
	for _, r := range members {
		out.checked(Once, 1)
		if r.state.Digest.Events != distinct {
			out.add(Once, "the digest of %s counts %d events, but the settled feeds have %d distinct ones", r.name, r.state.Digest.Events, distinct)
		}
	}
}

// counted returns the clients' distinct events of a stream, in settled order.
func (c *Checker) counted(stream string) []uint32 {
	var seen set
	order := c.stream(stream).order
	out := make([]uint32, 0, len(order))
	for _, n := range order {
		if n&commandBit == 0 && !seen.has(n) {
			seen.add(n)
			out = append(out, n)
		}
	}
	return out
}

// firstDifference returns the first items that differ between two lists, as text.
func firstDifference[T any](a, b []T, text func(T) string) (x, y string, differ bool) {
	for i := range max(len(a), len(b)) {
		x, y = "nothing", "nothing"
		if i < len(a) {
			x = text(a[i])
		}
		if i < len(b) {
			y = text(b[i])
		}
		if x != y {
			return x, y, true
		}
	}
	return "", "", false
}
