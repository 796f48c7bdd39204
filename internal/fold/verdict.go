package fold

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"sort"

	"replicator/internal/base/codec"
	"replicator/internal/event"
	"replicator/internal/journal"
	"replicator/internal/journal/batch"
	"replicator/internal/storage/keyspace"
	"replicator/internal/storage/store"
	"replicator/vclock"
)

// verdict is what the fold decided about the twins of one batch.
type verdict struct {
	first   uint64
	dropped batch.Set
	// kept holds an index and a hash of the content for each twin that was taken.
	kept []byte
}

const keptSize = 4 + 8

func (v *verdict) keep(i int, content uint64) {
	v.kept = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(v.kept, uint32(i)), content)
}

func (v verdict) content(seq uint64) uint64 {
	at, found := sort.Find(len(v.kept)/keptSize, func(k int) int {
		return cmp.Compare(uint32(seq-v.first), binary.BigEndian.Uint32(v.kept[k*keptSize:]))
	})
	if !found {
		return 0
	}
	return binary.BigEndian.Uint64(v.kept[at*keptSize+4:])
}

func (v verdict) encode() []byte {
	var w codec.Writer
	w.Uint(v.first)
	w.Bytes(v.dropped)
	w.Raw(v.kept)
	return w
}

func verdictKey(stamp vclock.Stamp, origin vclock.Origin) []byte {
	key := keyspace.Twins.Key()
	key.Stamp(stamp)
	key.Origin(origin)
	return key
}

// verdicts looks up the verdicts on the twins of one batch, which tend to share a batch too.
type verdicts struct {
	store *store.Store
	known map[vclock.Place]verdict
	err   error
}

func (vs *verdicts) of(at vclock.Place) verdict {
	at.Seq = 0
	v, found := vs.known[at]
	if found {
		return v
	}
	if data, found := vs.store.Get(verdictKey(at.Stamp, at.Origin)); found {
		r := codec.NewReader(data)
		v = verdict{r.Uint(), r.Bytes(), r.Rest()}
		vs.err = cmp.Or(vs.err, r.Close())
	}
	if vs.known == nil {
		vs.known = map[vclock.Place]verdict{}
	}
	vs.known[at], vs.err = v, cmp.Or(vs.err, vs.store.Err())
	return v
}

func (vs *verdicts) dropped(at vclock.Place) bool {
	v := vs.of(at)
	return v.dropped.Has(int(at.Seq - v.first))
}

// content returns the hash that was kept of a twin that was taken.
func (vs *verdicts) content(at vclock.Place) (uint64, error) {
	return vs.of(at).content(at.Seq), vs.err
}

// contents hashes events that it reads from the journal. Twins tend to share a batch, so it keeps the last.
type contents struct {
	journal  *journal.Journal
	unpacker batch.Unpacker
	batch    *batch.Batch
	events   [][]byte
}

func (cs *contents) of(at vclock.Place) (_ uint64, err error) {
	if b := cs.batch; b == nil || b.Origin != at.Origin || b.Stamp != at.Stamp {
		cs.batch, err = cs.journal.Find(at.Dot)
		if err == nil {
			cs.events, err = cs.unpacker.Unpack(cs.batch)
		}
		if err != nil {
			return 0, fmt.Errorf("read the twin of a late event: %w", err)
		}
	}
	e := event.View(cs.events[at.Seq-cs.batch.First])
	return contentOf(&e, cs.batch), nil
}

// contentOf hashes what an event says, however it was laid out or carried. A stranded
// event that had no time was given its first stamp.
func contentOf(e *event.Event, in *batch.Batch) uint64 {
	var w codec.Writer
	w.Bytes(e.Type())
	w.Bytes(e.Subject())
	if t, ok := e.Time(); ok && (in.Stranded == nil || !t.Equal(in.Stranded.Stamp.Time())) {
		w.Int(t.Unix())
		w.Len(t.Nanosecond())
	}
	w.Bytes(e.Attribute("data_base64"))
	content := bytes.NewBuffer(w)
	if data := e.Data(); json.Compact(content, data) != nil {
		content.Write(data)
	}
	sum := sha256.Sum256(content.Bytes())
	return binary.BigEndian.Uint64(sum[:])
}

// Differ reports whether two twins, each in its batch, say different things.
func Differ(a *event.Event, inA *batch.Batch, b *event.Event, inB *batch.Batch) bool {
	return contentOf(a, inA) != contentOf(b, inB)
}
