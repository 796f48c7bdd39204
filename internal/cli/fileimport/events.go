package fileimport

import (
	"cmp"
	"context"
	"errors"

	"replicator/internal/event"
	"replicator/internal/event/rows"
)

// A Sink takes a Loader's events.
type Sink interface {
	// Add takes one valid CloudEvent, whose bytes are good only during the call.
	Add(event []byte) error
	// Flush is called at the end, and before any wait for more input.
	Flush() error
}

var errChanged = errors.New("the file changed while it was being read; run the command again")

// Events gives the sink the events of every file that was added, in order. An
// error of the sink is returned as it is.
func (l *Loader) Events(ctx context.Context, sink Sink) error {
	var sinkErr error
	add := func(event []byte) error {
		sinkErr = sink.Add(event)
		return sinkErr
	}
	flush := func() error {
		sinkErr = cmp.Or(sinkErr, sink.Flush())
		return sinkErr
	}
	for _, f := range l.files {
		var err error
		if f.pipe != nil {
			err = l.publishPipe(ctx, f, add, flush)
		} else {
			err = l.publishFile(ctx, f, add)
		}
		if sinkErr != nil {
			return sinkErr
		}
		if err != nil {
			return inFile(f.name, err)
		}
	}
	return flush()
}

func (l *Loader) publishPipe(ctx context.Context, f *file, add func([]byte) error, flush func() error) error {
	f.pipe.ctx = ctx
	f.pipe.idle = flush
	progress := l.progress(Publishing, f)
	in := decode(&meter{ctx: ctx, r: f.piped, check: func(done int64) error {
		progress(done)
		return nil
	}}, f.encoding)
	var addErr error
	err := f.each(in, func(event []byte) error {
		if err := validate(event); err != nil {
			return err
		}
		addErr = add(event)
		return addErr
	}, func(rows.Row) error {
		return errors.New("this object has no specversion, though the lines before it are CloudEvents")
	}, nil)
	if addErr != nil {
		return addErr
	}
	// What came before a bad line is published, however the pipe happened to split its input.
	return cmp.Or(flush(), err)
}

func (l *Loader) publishFile(ctx context.Context, f *file, add func([]byte) error) error {
	in, err := f.open(ctx, l.progress(Publishing, f))
	if err != nil {
		return err
	}
	ids := contentIDs{contents: l.contents, repeats: newKeyMap(keyMapInMemory)}
	defer ids.repeats.close()
	var number, aside int64
	err = f.each(in, func(event []byte) error {
		if f.aside > 0 {
			if err := validate(event); err != nil {
				return ofRow(err)
			}
		}
		number++
		return add(event)
	}, func(row rows.Row) error {
		if f.aside > 0 {
			if _, err := l.checkedDraft(f, row, number+1); err != nil {
				return err
			}
		}
		d, err := f.mapper.Draft(row)
		if err != nil {
			return err
		}
		if d.ID == "" {
			if err := ids.give(&d); err != nil {
				return err
			}
		}
		number++
		return add(f.mapper.Encode(d, number))
	}, func(badRow) error {
		number++
		aside++
		return nil
	})
	if err == nil && (number != f.rows+f.events+f.aside || aside != f.aside) {
		return errChanged
	}
	return err
}

func validate(encoded []byte) error {
	_, err := event.Parse(encoded)
	return err
}
