package fold

import (
	"replicator/internal/event"
	"replicator/internal/fold/task"
	"replicator/internal/journal/batch"
	"replicator/internal/mesh/settle"
	"replicator/vclock"
)

// input turns a batch into changes once, however many tasks read it, and reuses its memory for the next.
type input struct {
	unpacker batch.Unpacker
	last     task.Input
}

// of returns a batch as tasks take it. The result is valid until the next call.
func (in *input) of(b settle.Entry, twins batch.Set, horizon vclock.Stamp) (*task.Input, error) {
	if in.last.Batch != b.Batch {
		if err := in.unpack(b.Batch, twins); err != nil {
			return nil, err
		}
	}
	in.last.LogTime, in.last.Late, in.last.Anchor, in.last.Horizon = b.LogTime, b.Late, b.Anchor, horizon
	return &in.last, nil
}

func (in *input) unpack(b *batch.Batch, twins batch.Set) error {
	clear(in.last.Changes)
	in.last.Changes = in.last.Changes[:0]
	if b.Kind == batch.Events {
		raws, err := in.raw(b)
		if err != nil {
			return err
		}
		for i, raw := range raws {
			change := task.Change{Event: event.View(raw), At: b.Place(i), Op: task.Added}
			if twins.Has(i) {
				change.Op = task.Repeated
			}
			in.last.Changes = append(in.last.Changes, change)
		}
	}
	in.last.Batch = b
	return nil
}

// raw returns the bytes of each event of b. They overwrite those of the last batch.
func (in *input) raw(b *batch.Batch) ([][]byte, error) {
	in.last.Batch = nil
	return in.unpacker.Unpack(b)
}
