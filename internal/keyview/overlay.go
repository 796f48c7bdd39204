package keyview

import (
	"bytes"
	"encoding/binary"
	"slices"

	"replicator/internal/codec"
	"replicator/internal/journal"
	"replicator/internal/store"
	"replicator/vclock"
)

const spillBytes = 8 << 20

type keyID struct{ stream, key string }

// overlay lists the places of unsettled writes, by key and then in settled
// order. The writes themselves stay in the journal.
//
// Readers skip what has settled since. To delete it without a write for each,
// there are two generations: when the older has wholly settled it goes at once,
// and they change places.
type overlay struct {
	store *store.Store
	// version is that of the rules which said what is keyed.
	version uint64
	reader  *journal.Reader
	indexed vclock.Clock

	young byte
	// last is the latest place in each generation, or zero if it is empty.
	last [2]vclock.Place
	buf  codec.Writer
}

func (o *overlay) reset(version uint64) {
	o.version, o.reader = version, nil
	o.drop(0)
	o.drop(1)
}

func (o *overlay) drop(generation byte) {
	if o.last[generation].Seq > 0 {
		o.store.DeleteRange([]byte{generation}, []byte{generation + 1})
		o.last[generation] = vclock.Place{}
		o.store.Checkpoint()
	}
}

// forget drops what has settled, at most once in some seconds of log time.
func (o *overlay) forget(settled vclock.Place) {
	if old := 1 - o.young; o.last[old].Stamp.Add(keepWarm/4) < settled.Stamp {
		o.drop(old)
		o.young = old
	}
}

func (o *overlay) spill() error {
	if o.store.Dirty() >= spillBytes {
		o.store.Checkpoint()
	}
	return o.store.Err()
}

// An entry's key is its generation, stream, key and place. A subject holds no
// zero byte, and neither does a region's name, so one can end each.
func appendStream(w codec.Writer, generation byte, stream string) codec.Writer {
	w = append(w, generation)
	w.Text(stream)
	return w
}

func appendPlace(w codec.Writer, at vclock.Place) codec.Writer {
	w.Stamp(at.Stamp)
	w = append(append(w, at.Origin.Region...), 0)
	w.Fixed(at.Origin.Incarnation)
	w.Fixed(at.Seq)
	return w
}

func readPlace(b []byte) vclock.Place {
	n := len(b)
	origin := vclock.Origin{Region: string(b[8 : n-17]), Incarnation: binary.BigEndian.Uint64(b[n-16:])}
	return vclock.Place{Stamp: vclock.Stamp(binary.BigEndian.Uint64(b)), Dot: vclock.Dot{Origin: origin, Seq: binary.BigEndian.Uint64(b[n-8:])}}
}

func (o *overlay) add(stream string, key []byte, at vclock.Place) {
	o.buf = appendPlace(append(append(appendStream(o.buf[:0], o.young, stream), key...), 0), at)
	o.store.Put(o.buf, nil)
	if at.Compare(o.last[o.young]) > 0 {
		o.last[o.young] = at
	}
}

// writes returns the first places of a key's writes after the given one.
func (o *overlay) writes(id keyID, after vclock.Place, limit int) (places []vclock.Place) {
	for generation := range byte(2) {
		if o.last[generation].Compare(after) <= 0 {
			continue
		}
		prefix := append(append(appendStream(nil, generation, id.stream), id.key...), 0)
		n := 0
		o.store.Scan(append(appendPlace(slices.Clone(prefix), after), 0), store.PrefixEnd(prefix), func(key, _ []byte) bool {
			places, n = append(places, readPlace(key[len(prefix):])), n+1
			return n < limit
		})
	}
	slices.SortFunc(places, vclock.Place.Compare)
	return places[:min(limit, len(places))]
}

func (o *overlay) nextKey(stream, from string) (next string, found bool) {
	for generation := range byte(2) {
		prefix := appendStream(nil, generation, stream)
		o.store.Scan(append(slices.Clone(prefix), from...), store.PrefixEnd(prefix), func(entry, _ []byte) bool {
			if key, _, _ := bytes.Cut(entry[len(prefix):], []byte{0}); !found || string(key) < next {
				next, found = string(key), true
			}
			return false
		})
	}
	return next, found
}
