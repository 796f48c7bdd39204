// Package sources tells the mesh how far a region has read its brokers, so that one
// whose source is down or behind is not taken for idle. A region reports a frontier, which
// idleness cannot take it past. A flag that says "behind" would come too late, since log time
// passes over a region's downtime before that region could say anything.
package sources

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"replicator/internal/base/codec"
	"replicator/vclock"
)

// Topic is the topic of the control records that hold a Frontier.
const Topic = "$sources"

// StaleAfter is the age from which a frontier shows that a source is down or behind.
// That of a source that keeps up is renewed every ReportEvery.
const StaleAfter = 5 * time.Second

// Frontier names each stream for which a region has a source, and the stamp before which
// all that its sources were given is in the journal. That is zero until they first catch up.
type Frontier map[string]vclock.Stamp

// Encode returns the bytes that ReadFrontier takes.
func (f Frontier) Encode() []byte {
	var w codec.Writer
	f.write(&w)
	return w
}

// ReadFrontier decodes a record.
func ReadFrontier(data []byte) (Frontier, error) {
	r := codec.NewReader(data)
	f := readFrontier(r)
	if err := r.Close(); err != nil {
		return nil, fmt.Errorf("read a record of sources: %w", err)
	}
	return f, nil
}

func (f Frontier) write(w *codec.Writer) {
	w.Len(len(f))
	for _, stream := range slices.Sorted(maps.Keys(f)) {
		w.Text(stream)
		w.Stamp(f[stream])
	}
}

func readFrontier(r *codec.Reader) Frontier {
	f := Frontier{}
	for range r.Len() {
		stream := r.Name()
		f[stream] = r.Stamp()
	}
	return f
}
