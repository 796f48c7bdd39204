package identities

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math"
	"slices"

	bolt "go.etcd.io/bbolt"

	"replicator/internal/storage/boltfile"
	dedupfile "replicator/internal/storage/dedupfile"
	"replicator/vclock"
)

// Notes are stored in pages, each for 128 numbers of one origin. A checksum
// cannot show that a whole page has gone missing, so each page names the one
// before it and a last, empty page closes the chain: absence is proved too.
const (
	pageBits          = 7
	lastPage   pageID = math.MaxUint64 - 1
	notesPerTx        = 1 << 20 // bytes
)

var (
	notesBucket = []byte("twins")
	le          = binary.LittleEndian
)

// A pageID orders pages by origin, then by number. None is zero.
type pageID uint64

func pageOf(origin, seq uint64) pageID { return pageID(origin<<(64-originBits)|seq>>pageBits) + 1 }

func (id pageID) key() []byte { return binary.BigEndian.AppendUint64(nil, uint64(id)) }

type page struct {
	id, previous pageID
	body         []byte
}

func createNotes(tx *bolt.Tx) error {
	b, err := tx.CreateBucket(notesBucket)
	if err != nil {
		return err
	}
	return page{id: lastPage}.put(b)
}

// seekPage returns the first page at or after id.
func seekPage(b *bolt.Bucket, id pageID) page {
	k, v := b.Cursor().Seek(id.key())
	v = dedupfile.Verified(k, v)
	p := page{pageID(binary.BigEndian.Uint64(k)), pageID(le.Uint64(v)), v[8:]}
	if p.id < id || p.previous >= id {
		boltfile.Damaged("twin notes near page %#x are missing", uint64(id))
	}
	return p
}

func (p page) put(b *bolt.Bucket) error {
	v := le.AppendUint64(make([]byte, 0, 8+len(p.body)+crc32.Size), uint64(p.previous))
	return dedupfile.Put(b, p.id.key(), append(v, p.body...))
}

// fields is a note as it is stored: each field as a varint of its difference
// from the note before, which between two copies of a batch is tiny.
func (n note) fields() [4]int64 {
	return [4]int64{int64(n.own.stamp), int64(n.own.dot), int64(n.other.stamp), int64(n.other.dot)}
}

func encodeNotes(notes []note) (body []byte) {
	var before [4]int64
	for _, n := range notes {
		for i, v := range n.fields() {
			body, before[i] = binary.AppendVarint(body, v-before[i]), v
		}
	}
	return body
}

func (p page) notes() (notes []note) {
	var f [4]int64
	for r := bytes.NewReader(p.body); r.Len() > 0; {
		for i := range f {
			delta, err := binary.ReadVarint(r)
			if err != nil {
				boltfile.Damaged("twin notes of page %#x: %v", uint64(p.id), err)
			}
			f[i] += delta
		}
		notes = append(notes, note{spot{vclock.Stamp(f[0]), uint64(f[1])}, spot{vclock.Stamp(f[2]), uint64(f[3])}})
	}
	return notes
}

func newestOf(notes []note) vclock.Stamp {
	newest := never
	for _, n := range notes {
		newest = max(newest, n.own.stamp)
	}
	return newest
}

// storeNotes adds a transaction's worth of the pages ids, and returns the rest.
func (x *Index) storeNotes(tx *bolt.Tx, pages notePages, ids []pageID) ([]pageID, error) {
	b := dedupfile.Bucket(tx, notesBucket)
	b.FillPercent = 0.9
	for size := 0; len(ids) > 0 && size < notesPerTx; ids = ids[1:] {
		id, notes := ids[0], slices.Clone(pages[ids[0]])
		if len(notes) == 0 {
			continue
		}
		p := seekPage(b, id)
		if p.id == id {
			notes = append(notes, p.notes()...)
		} else if err := (page{p.id, id, p.body}).put(b); err != nil {
			return nil, err
		}
		slices.SortFunc(notes, compareNotes)
		body := encodeNotes(slices.Compact(notes))
		if err := (page{id, p.previous, body}).put(b); err != nil {
			return nil, err
		}
		x.nextSweep = min(x.nextSweep, newestOf(notes))
		size += len(body) + 1024 // for the leaf that it may be alone in dirtying
	}
	return ids, nil
}

// sweepNotes deletes a transaction's worth of expired pages. An origin's stamps
// rise with its numbers, so only its first pages need a look.
func (x *Index) sweepNotes(before vclock.Stamp) error {
	var expired []pageID
	next := vclock.Stamp(math.MaxInt64)
	err := x.ids.View(func(tx *bolt.Tx) error {
		b := dedupfile.Bucket(tx, notesBucket)
		for id, size := pageID(1), 0; ; {
			p := seekPage(b, id)
			if p.id == lastPage {
				return nil
			}
			if size >= notesPerTx {
				next = never
				return nil
			}
			notes := p.notes()
			if newest := newestOf(notes); newest < before {
				expired, id, size = append(expired, p.id), p.id+1, size+len(p.body)+64
			} else {
				next, id = min(next, newest), pageOf(notes[0].own.origin(), maxSeq)+1
			}
		}
	})
	x.nextSweep = next
	if err != nil || len(expired) == 0 {
		return err
	}
	return x.ids.Update(func(tx *bolt.Tx) error {
		b := dedupfile.Bucket(tx, notesBucket)
		for _, id := range expired {
			gone, after := seekPage(b, id), seekPage(b, id+1)
			if err := (page{after.id, gone.previous, after.body}).put(b); err != nil {
				return err
			}
			if err := b.Delete(id.key()); err != nil {
				return err
			}
		}
		return nil
	})
}

func verifyNotes(tx *bolt.Tx) error {
	for b, id := dedupfile.Bucket(tx, notesBucket), pageID(0); id != lastPage; {
		p := seekPage(b, id+1)
		p.notes()
		id = p.id
	}
	return nil
}
