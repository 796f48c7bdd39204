package batch

import (
	"fmt"

	"github.com/klauspost/compress/s2"

	"replicator/internal/base/codec"
)

// keptBuffer is the largest buffer that a Packer or Unpacker keeps for reuse.
const keptBuffer = 8 << 20

func reuse(b []byte) []byte {
	if cap(b) > keptBuffer {
		return nil
	}
	return b[:0]
}

// Packer builds the body of a batch of events: each after its length, and all
// compressed as one S2 block. The zero value is ready, and can be used again.
type Packer struct {
	plain  codec.Writer
	packed []byte
}

// Add appends one event.
func (p *Packer) Add(event []byte) { p.plain.Bytes(event) }

// Pack returns the body of the events added since the last call. It is valid
// until the next one.
func (p *Packer) Pack() []byte {
	body := s2.Encode(p.packed[:cap(p.packed)], p.plain)
	p.plain, p.packed = reuse(p.plain), reuse(body)
	return body
}

// Unpacker decompresses batches. The zero value is ready, and can be used again.
type Unpacker struct {
	plain  []byte
	events [][]byte
}

// Unpack returns the events of b. They are valid until the next call.
func (u *Unpacker) Unpack(b *Batch) ([][]byte, error) {
	if size, err := s2.DecodedLen(b.body); err != nil || size > MaxSize {
		return nil, b.unreadable(codec.ErrMalformed)
	}
	plain, err := s2.Decode(u.plain[:cap(u.plain)], b.body)
	if err != nil {
		return nil, b.unreadable(err)
	}
	u.plain = reuse(plain)
	clear(u.events)
	u.events = u.events[:0]
	r := codec.NewReader(plain)
	for range b.IDs {
		u.events = append(u.events, r.Bytes())
	}
	if err := r.Close(); err != nil {
		return nil, b.unreadable(err)
	}
	return u.events, nil
}

func (b *Batch) unreadable(err error) error {
	return fmt.Errorf("unpack batch %d of %s: %w", b.First, b.Origin, err)
}

// Record returns the content of a control batch.
func (b *Batch) Record() []byte { return b.body }
