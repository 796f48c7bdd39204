package fileimport

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"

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

// check makes every row's event once without giving it out. It has to be a
// reading of its own, since a row's meaning may depend on the last row.
func (l *Loader) check(ctx context.Context, f *file) error {
	in, err := f.open(ctx, l.progress(Checking, f))
	if err != nil {
		return err
	}
	var number, noSubject int64
	err = f.each(in, func([]byte) error { return errChanged }, func(row rows.Row) error {
		d, err := f.mapper.Draft(row)
		if err != nil {
			return err
		}
		if d.Subject == "" && f.options.SubjectColumn != "" {
			noSubject++
		}
		if d.ID == "" {
			d.ID = d.ContentID(0)
		} else if err := l.claim(d); err != nil {
			return err
		}
		number++
		return validate(f.mapper.Encode(d, number))
	})
	if noSubject > 0 {
		f.note("column %s is empty in %d of the rows, whose events have no subject", rows.Quote(f.options.SubjectColumn), noSubject)
	}
	return err
}

// claim refuses a second, different row under one id: a region would take it
// for a duplicate, and it would be lost.
func (l *Loader) claim(d rows.Draft) error {
	if l.options.KeepFirst {
		return nil
	}
	content := binary.LittleEndian.Uint64(d.Content[:]) | 1
	earlier, err := l.ids.update(d.Identity(), func(uint64) uint64 { return content })
	if err == nil && earlier != 0 && earlier != content {
		return fmt.Errorf("an earlier row with other values has the id %s too, so this one would be dropped as a duplicate; name more columns in --id-column, leave that flag out, or pass --keep-first", rows.Quote(d.ID))
	}
	return err
}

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
	})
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
	repeats := newKeyMap(keyMapInMemory)
	defer repeats.close()
	var number int64
	err = f.each(in, func(event []byte) error {
		number++
		return add(event)
	}, func(row rows.Row) error {
		d, err := f.mapper.Draft(row)
		if err != nil {
			return err
		}
		if d.ID == "" {
			before, err := repeats.update(d.Content, func(n uint64) uint64 { return n + 1 })
			if err != nil {
				return err
			}
			d.ID = d.ContentID(before)
		}
		number++
		return add(f.mapper.Encode(d, number))
	})
	if err == nil && number != f.rows+f.events {
		return errChanged
	}
	return err
}

func validate(encoded []byte) error {
	_, err := event.Parse(encoded)
	return err
}
