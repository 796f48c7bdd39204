package consumers

import (
	"slices"

	"replicator/internal/base/codec"
)

// Filter says which events a consumer reads, so that the others do not count as
// waiting for it. It changes no read. The zero Filter has them all.
type Filter struct {
	Types         []string
	Shard, Shards int
	// Home is the region whose events it reads, and About the streams that they are about.
	Home  string
	About []string
}

// IsZero reports whether the consumer reads all events.
func (f Filter) IsZero() bool { return f.Equal(Filter{}) }

// Equal reports whether two filters say the same in the same order.
func (f Filter) Equal(g Filter) bool {
	return slices.Equal(f.Types, g.Types) && f.Shard == g.Shard && f.Shards == g.Shards && f.Home == g.Home && slices.Equal(f.About, g.About)
}

// Record is the package's Record for a consumer with this filter.
func (f Filter) Record(id ID, cursor string) []byte {
	w := codec.Writer(Record(id, cursor))
	if f.IsZero() {
		return w
	}
	w.Uint(uint64(f.Shard))
	w.Uint(uint64(f.Shards))
	w.Text(f.Home)
	w.Texts(f.Types)
	w.Texts(f.About)
	return w
}

func readFilter(r *codec.Reader) (f Filter) {
	if !r.More() {
		return f
	}
	f.Shard, f.Shards, f.Home = int(r.Uint()), int(r.Uint()), r.Text()
	f.Types, f.About = r.Texts(), r.Texts()
	return f
}
