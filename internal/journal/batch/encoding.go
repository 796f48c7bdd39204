package batch

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"unsafe"

	"github.com/google/uuid"
	"github.com/klauspost/compress/s2"

	"replicator/internal/base/codec"
	"replicator/vclock"
)

// An encoded batch is its size (4 bytes), its Hash, and then the content that
// the hash covers: version, kind, origin, stamp, deps, share, stream, any
// Stranded, identities and body. First follows from the dep on the origin itself.
const (
	version   = 1
	sizeBytes = 4
	contentAt = sizeBytes + sha256.Size

	// MaxSize bounds an encoded batch, and also its events once decompressed.
	MaxSize = 64 << 20

	maxDeps = 1024
	maxSeq  = 1 << 48
)

// Draft is a batch that has no place in history yet.
type Draft struct {
	Kind   Kind
	Stream string
	IDs    []uuid.UUID
	// Body is the result of Packer.Pack, or a control record.
	Body []byte
	// Stranded is for events only, and may be nil.
	Stranded *Stranded
}

// Author is the region that makes a batch, as it stands at that moment.
type Author struct {
	Origin vclock.Origin
	// Held is all that the region holds, and Settled all that its fold has passed.
	Held, Settled Heads
	Share         uint64
}

// Build makes d the author's next batch.
func Build(d Draft, by Author, stamp vclock.Stamp) (*Batch, error) {
	if size, err := s2.DecodedLen(d.Body); d.Kind == Events && err == nil && size > MaxSize {
		return nil, fmt.Errorf("a batch cannot hold %d bytes of events; the limit is %d", size, MaxSize)
	}
	deps := make([]Dep, len(by.Held))
	for i, h := range by.Held {
		deps[i] = Dep{h.Dot, h.Hash.Short(), by.Settled.Of(h.Origin).Cost}
	}
	w := make(codec.Writer, contentAt, 128+48*len(deps)+len(d.Stream)+16*len(d.IDs)+len(d.Body))
	w.Uint(version)
	if d.Stranded != nil {
		d.Kind = strandedKind
	}
	w.Uint(uint64(d.Kind))
	w.Origin(by.Origin)
	w.Stamp(stamp)
	writeDeps(&w, deps)
	w.Uint(by.Share)
	w.Text(d.Stream)
	if d.Stranded != nil {
		d.Stranded.Write(&w)
	}
	w.Len(len(d.IDs))
	for i := range d.IDs {
		w.Raw(d.IDs[i][:])
	}
	w.Raw(d.Body)
	binary.BigEndian.PutUint32(w, uint32(len(w)))
	hash := Chain(by.Held.Of(by.Origin).Hash, sha256.Sum256(w[contentAt:]))
	copy(w[sizeBytes:], hash[:])
	return Decode(w)
}

// ErrShort reports that more bytes are needed to decode a batch.
var ErrShort = errors.New("the batch is incomplete")

// Decode reads the batch at the start of data, which it keeps. It checks the
// form, but not the hash.
func Decode(data []byte) (*Batch, error) {
	if len(data) < sizeBytes {
		return nil, ErrShort
	}
	size := binary.BigEndian.Uint32(data)
	if size <= contentAt || size > MaxSize {
		return nil, fmt.Errorf("a batch cannot be %d bytes long", size)
	}
	if len(data) < int(size) {
		return nil, ErrShort
	}
	b := &Batch{Raw: data[:size:size], Hash: Hash(data[sizeBytes:contentAt])}
	r := codec.NewReader(b.Raw[contentAt:])
	if v := r.Uint(); v != version {
		return nil, codec.NewerFormat("the batch", v, version)
	}
	kind := r.Uint()
	b.Kind, b.Origin, b.Stamp, b.Deps = Kind(kind), r.Origin(), r.Stamp(), readDeps(r)
	b.Share, b.Stream = r.Uint(), r.Name()
	if kind == strandedKind {
		b.Kind, b.Stranded = Events, ReadStranded(r)
	}
	if ids := r.Raw(r.Len() * len(uuid.UUID{})); len(ids) > 0 {
		// A UUID is an array of bytes, so the identities can be used where they lie.
		b.IDs = unsafe.Slice((*uuid.UUID)(ids), len(ids)/len(uuid.UUID{}))
	}
	b.body = r.Rest()
	b.First, b.Count = depOn(b.Deps, b.Origin).Seq+1, max(1, len(b.IDs))
	if kind > strandedKind || b.Stamp <= 0 || (b.Kind == Events) != (len(b.IDs) > 0) ||
		(b.Kind == Tick) != (b.Stream == "") || (b.Kind == Control) != strings.HasPrefix(b.Stream, "$") {
		r.Fail()
	}
	if err := r.Close(); err != nil {
		return nil, fmt.Errorf("decode a batch: %w", err)
	}
	return b, nil
}

func writeDeps(w *codec.Writer, deps []Dep) {
	w.Len(len(deps))
	for _, d := range deps {
		w.Dot(d.Dot)
		w.Fixed(d.ShortHash)
		w.Uint(d.SettledCost)
	}
}

func readDeps(r *codec.Reader) []Dep {
	n := r.Len()
	if n > maxDeps {
		r.Fail()
		return nil
	}
	deps := make([]Dep, n)
	for i := range deps {
		deps[i] = Dep{r.Dot(), r.Fixed(), r.Uint()}
		if deps[i].Seq == 0 || deps[i].Seq > maxSeq || i > 0 && deps[i-1].Origin.Compare(deps[i].Origin) >= 0 {
			r.Fail()
		}
	}
	return deps
}
