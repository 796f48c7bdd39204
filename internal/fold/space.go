package fold

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"replicator/internal/base/problem"
	"replicator/internal/storage/keyspace"
)

// What a step writes stays in memory until a checkpoint. So the fold keeps within the disk by
// making no checkpoint that does not fit, and taking no step until it has made that one.
const (
	// leastCheckpoint is the least that is worth a checkpoint for its size, however little room there is.
	leastCheckpoint = 64 << 10
	// trifle is what ticks and control records add. They must pass, since log time is what ends retention.
	trifle = 16 << 10
)

// Space is the bytes of a disk.
type Space struct {
	// Free is what the region may still use, of which publishes leave Reserve.
	Free, Reserve int64
	// LastResort is what the file system can take, whatever max_disk says.
	LastResort int64
}

// ErrPaused means that the disk has no room for the fold's state. The last checkpoint stands.
var ErrPaused = problem.New(problem.Unavailable, "the fold is paused, since the disk has no room for what it has computed; see the alarm fold-paused")

// Paused reports whether the fold waits for room on the disk.
func (f *Fold) Paused() bool { return f.paused.Load() }

// fits reports whether the disk has room for a checkpoint now, and sets the size at which the next is due.
func (f *Fold) fits() (bool, error) {
	f.saves.limit = checkpointBytes
	if f.opts.Space == nil {
		return true, nil
	}
	if err := f.opts.Store.Flush(); err != nil {
		return false, err
	}
	space, err := f.opts.Space()
	if err != nil {
		return false, err
	}
	room, needs := space.Free-space.Reserve*3/4, withPages(int64(f.opts.Store.Dirty()))
	f.saves.limit = int(min(checkpointBytes, max(leastCheckpoint, (room-needs)/4)))
	if needs <= room {
		return true, nil
	}
	adds, frees := f.opts.Store.Forecast()
	needs = withPages(adds)
	if needs <= room {
		return true, nil
	}
	// A region that is over max_disk, because that was lowered, must still get to where it can trim.
	helps := adds <= trifle || adds <= frees && needs <= max(space.Free-space.Reserve/4, 2*leastCheckpoint)
	return helps && needs <= space.LastResort, nil
}

// withPages adds what indexes, checksums and half-filled pages take.
func withPages(records int64) int64 { return records + records/8 }

// Use is what one derived stream, or the state of one rule, takes of the disk.
type Use struct {
	// One of Stream and Rule is set.
	Stream, Rule string
	Bytes        int64
}

// Uses returns what takes space in the fold's store, largest first. It counts what waits for a checkpoint.
func (f *Fold) Uses() (uses []Use) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	type owner struct {
		Use
		prefix []byte
	}
	var owners []owner
	for _, d := range f.derived.Digests() {
		owners = append(owners, owner{Use{Stream: d.Name}, keyspace.DerivedEvents.Named(d.Name)})
	}
	add := func(section string, space keyspace.Space, names []string) {
		for _, name := range names {
			owners = append(owners, owner{Use{Rule: section + name}, space.Named(name)})
		}
	}
	inForce := f.Progress().Rules
	add("streams.", keyspace.Registers, slices.Sorted(maps.Keys(inForce.Streams)))
	add("streams.", keyspace.KeyedParts, slices.Sorted(maps.Keys(inForce.Streams)))
	add("windows.", keyspace.Windows, slices.Sorted(maps.Keys(inForce.Windows)))
	add("joins.", keyspace.Joins, slices.Sorted(maps.Keys(inForce.Joins)))
	slices.SortFunc(owners, func(a, b owner) int { return bytes.Compare(a.prefix, b.prefix) })
	prefixes := make([][]byte, len(owners))
	for i, o := range owners {
		prefixes[i] = o.prefix
	}
	for i, size := range f.opts.Store.Sizes(prefixes) {
		// A keyed stream has two prefixes.
		same := slices.IndexFunc(uses, func(u Use) bool { return u.Rule != "" && u.Rule == owners[i].Rule })
		if same >= 0 {
			uses[same].Bytes += size
		} else if size > 0 {
			uses = append(uses, Use{owners[i].Stream, owners[i].Rule, size})
		}
	}
	slices.SortStableFunc(uses, func(a, b Use) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return uses
}
