// Package sources tells the mesh how far a region has read its brokers, so that one
// whose source is down or behind is not taken for idle. It does so by a lease, since
// log time passes over a region's downtime before that region could say anything.
package sources

import (
	"fmt"
	"maps"
	"slices"

	"replicator/internal/base/codec"
	"replicator/vclock"
)

// Topic is the topic of the control records that hold a Lease.
const Topic = "$sources"

// Frontier names each stream for which a region has a source, and the stamp before which
// all that its sources were given is in the journal. That is zero until they first catch up.
type Frontier map[string]vclock.Stamp

// Encode returns the bytes that ReadLease takes.
func (l Frontier) Encode() []byte {
	var w codec.Writer
	l.write(&w)
	return w
}

// ReadFrontier decodes a record.
func ReadFrontier(data []byte) (Frontier, error) {
	r := codec.NewReader(data)
	l := readLease(r)
	if err := r.Close(); err != nil {
		return nil, fmt.Errorf("read a record of sources: %w", err)
	}
	return l, nil
}

func (l Frontier) write(w *codec.Writer) {
	w.Len(len(l))
	for _, stream := range slices.Sorted(maps.Keys(l)) {
		w.Text(stream)
		w.Stamp(l[stream])
	}
}

func readLease(r *codec.Reader) Frontier {
	l := Frontier{}
	for range r.Len() {
		stream := r.Name()
		l[stream] = r.Stamp()
	}
	return l
}
