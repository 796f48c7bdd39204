package fold

import (
	"replicator/internal/event"
	"replicator/internal/fold/task"
	"replicator/internal/journal/batch"
	"replicator/vclock"
)

// input unpacks a batch once, however many tasks read it, and reuses its memory for the next.
type input struct {
	unpacker batch.Unpacker
	last     task.Input
}

// of returns a batch as tasks take it. The result is valid until the next call.
func (in *input) of(b *batch.Batch, dropped batch.Set, horizon vclock.Stamp) (*task.Input, error) {
	if in.last.Batch != b {
		if err := in.unpack(b); err != nil {
			return nil, err
		}
	}
	in.last.Dropped, in.last.Horizon = dropped, horizon
	return &in.last, nil
}

func (in *input) unpack(b *batch.Batch) error {
	clear(in.last.Events)
	in.last.Events = in.last.Events[:0]
	if b.Kind == batch.Events {
		raws, err := in.raw(b)
		if err != nil {
			return err
		}
		for _, raw := range raws {
			in.last.Events = append(in.last.Events, event.View(raw))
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
