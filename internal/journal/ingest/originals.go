package ingest

import (
	"cmp"
	"slices"

	"github.com/google/uuid"

	"replicator/vclock"
)

// Original is the stored event that makes one of a publish a duplicate.
type Original struct {
	// Of is the index of the duplicate in the publish.
	Of int
	At vclock.Place

	byAlias bool
}

// Originals returns one for each duplicate, in the order of the publish. Of several copies it
// takes the one that counts: the first in settled order, and one with the same id before any other.
func (r Result) Originals() []Original {
	copies := slices.Clone(r.copies)
	slices.SortFunc(copies, func(a, b Original) int {
		switch {
		case a.Of != b.Of:
			return cmp.Compare(a.Of, b.Of)
		case a.byAlias == b.byAlias:
			return a.At.Compare(b.At)
		case a.byAlias:
			return 1
		}
		return -1
	})
	return slices.CompactFunc(copies, func(a, b Original) bool { return a.Of == b.Of })
}

// findCopies returns every copy that the index has of the events of r, live or not.
func (c *commit) findCopies(r *request) (copies []Original, err error) {
	err = c.opts.Index.Find(r.stream, r.ids, func(i int, at vclock.Place) {
		copies = append(copies, Original{Of: i, At: at})
	})
	if err != nil || len(r.aliases) == 0 {
		return copies, err
	}
	err = c.opts.Index.Find(r.stream, r.aliases, func(k int, at vclock.Place) {
		copies = append(copies, Original{Of: r.aliased[k], At: at, byAlias: true})
	})
	return copies, err
}

func placesOf(copies []Original) []vclock.Place {
	places := make([]vclock.Place, len(copies))
	for k, original := range copies {
		places[k] = original.At
	}
	return places
}

// aliasInBatch returns the alias of the i-th event of r, if the batch being built has that and not its id.
func (c *commit) aliasInBatch(r *request, i int) (alias uuid.UUID, found bool) {
	if len(r.aliased) == 0 {
		return alias, false
	}
	k, aliased := slices.BinarySearch(r.aliased, i)
	if !aliased {
		return alias, false
	}
	_, hasAlias := c.seen[r.aliases[k]]
	_, hasID := c.seen[r.ids[i]]
	return r.aliases[k], hasAlias && !hasID
}

// dotInBatch returns the number that an identity of the batch being built will have.
func (c *commit) dotInBatch(id uuid.UUID) vclock.Dot {
	if c.positions == nil {
		c.positions = make(map[uuid.UUID]int, len(c.ids))
	}
	for i := len(c.positions); i < len(c.ids); i++ {
		c.positions[c.ids[i]] = i
	}
	return vclock.Dot{Origin: c.opts.Self, Seq: c.heads.Of(c.opts.Self).Seq + 1 + uint64(c.positions[id])}
}
