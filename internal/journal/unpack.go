package journal

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"weak"

	"replicator/internal/journal/batch"
	"replicator/vclock"
)

// unpackAtOnce bounds the batches that calls of Unpack have in memory.
const unpackAtOnce = 2

// unpacking is the scratch space of Unpack. The zero value is ready.
type unpacking struct {
	once sync.Once
	free chan slot
}

// slot holds a large batch weakly. It is then freed when idle, and a flood of one repeated request
// does not unpack it each time, which would make garbage faster than it is collected.
type slot struct {
	small *unpacked
	large weak.Pointer[unpacked]
}

// unpacked keeps the last batch that it was used for, since the next call tends to want the same.
type unpacked struct {
	batch.Unpacker
	hash   batch.Hash
	events [][]byte
	size   int
}

// Unpack calls use with the batch that holds an event, and with all its events, which are valid only
// during the call. It returns their size, or 0 with no call if the event is trimmed, void or not held yet.
// Other callers may be waiting, so use must not block.
func (j *Journal) Unpack(ctx context.Context, d vclock.Dot, use func(*batch.Batch, [][]byte)) (size int, err error) {
	u, err := j.unpacking.take(ctx)
	if err != nil {
		return 0, err
	}
	defer j.unpacking.give(u)
	b, err := j.Find(d)
	if errors.Is(err, ErrTrimmed) {
		return 0, nil
	}
	if err != nil || b == nil || b.Kind != batch.Events || b.First > d.Seq {
		return 0, err
	}
	if err := u.load(b); err != nil {
		return 0, err
	}
	use(b, u.events)
	return u.size, nil
}

func (u *unpacked) load(b *batch.Batch) error {
	if u.hash == b.Hash {
		return nil
	}
	events, err := u.Unpack(b)
	if err != nil {
		*u = unpacked{}
		return err
	}
	u.hash, u.events, u.size = b.Hash, events, 0
	for _, e := range events {
		u.size += len(e)
	}
	return nil
}

func (p *unpacking) take(ctx context.Context) (*unpacked, error) {
	p.once.Do(func() {
		p.free = make(chan slot, unpackAtOnce)
		for range unpackAtOnce {
			p.free <- slot{}
		}
	})
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	select {
	case s := <-p.free:
		return cmp.Or(s.small, s.large.Value(), new(unpacked)), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (p *unpacking) give(u *unpacked) {
	if u.size > keptBuffer {
		p.free <- slot{large: weak.Make(u)}
	} else {
		p.free <- slot{small: u}
	}
}
