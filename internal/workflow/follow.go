package workflow

import (
	"fmt"
	"maps"
	"slices"

	"replicator/internal/event"
	"replicator/internal/fold"
	"replicator/internal/fold/control"
	"replicator/internal/journal"
	"replicator/internal/journal/batch"
	"replicator/internal/workflow/sagaevent"
	"replicator/vclock"
)

// catchUp applies all that the journal holds.
func (d *Driver) catchUp() error {
	p, end := d.opts.Progress(), d.opts.Journal.Heads().Clock()
	d.format = max(d.format, min(p.Versions.InForce.Format, formatVersion))
	d.updateDuty(p.Roster)
	if err := d.adoptRules(p); err != nil {
		return err
	}
	for !d.position.Covers(d.opts.Journal.Cuts().ClampAll(end)) {
		b, err := d.reader.Next()
		if b == nil {
			return err
		}
		if err := d.apply(p, b); err != nil {
			d.err = fmt.Errorf("follow the sagas in batch %d of %s: %w", b.First, b.Origin, err)
			return d.err
		}
		d.position = d.position.With(b.Last())
		if d.store.Dirty() >= checkpointBytes {
			d.checkpoint()
		}
	}
	return d.failure()
}

// adoptRules watches the streams of new sagas. A rule takes effect at its place
// in settled order, which is known only later, so the events since are read again.
func (d *Driver) adoptRules(p fold.Progress) error {
	if p.Rules.Version <= d.version {
		return nil
	}
	d.inForce = p.Rules.Sagas
	maps.DeleteFunc(d.began, func(name string, _ vclock.Clock) bool { return d.inForce[name] == nil })
	for _, name := range slices.Sorted(maps.Keys(p.Rules.Sagas)) {
		rule, began := p.Rules.Sagas[name], p.Rules.SagaBegan(name)
		d.watch(name, rule)
		if read, known := d.began[name]; known && slices.Equal(read, began) {
			continue
		}
		d.began[name] = began
		if err := d.readAgain(p, name, rule.Stream); err != nil {
			d.err = fmt.Errorf("start the instances of saga %s: %w", name, err)
			return d.err
		}
	}
	d.version = p.Rules.Version
	return nil
}

// readAgain gives a saga the events of its stream from where it began up to the position.
func (d *Driver) readAgain(p fold.Progress, name, stream string) error {
	d.adopting = name
	defer func() { d.adopting = "" }()
	again := d.opts.Journal.NewReader(d.began[name].Merge(d.opts.Journal.Trimmed().Clock()), journal.Query{Stream: stream})
	for {
		b, err := again.Next()
		if b == nil || !d.position.Has(b.Place(0).Dot) {
			return err
		}
		err = d.eachEvent(b, func(e *event.Event, at vclock.Place) error {
			if d.position.Has(at.Dot) {
				d.startOrAbort(p, name, b, e, at)
			}
			if d.store.Dirty() >= checkpointBytes {
				d.checkpoint()
			}
			return d.failure()
		})
		if err != nil {
			return err
		}
	}
}

func (d *Driver) eachEvent(b *batch.Batch, fn func(*event.Event, vclock.Place) error) error {
	events, err := d.unpacker.Unpack(b)
	for i := 0; i < len(events) && err == nil; i++ {
		e := event.View(events[i])
		err = fn(&e, b.Place(i))
	}
	return err
}

// eachNewEvent calls fn for the events of b that follow the position. A small batch can
// change many instances, so it makes a checkpoint whenever one is due.
func (d *Driver) eachNewEvent(b *batch.Batch, fn func(*event.Event, vclock.Place) error) error {
	return d.eachEvent(b, func(e *event.Event, at vclock.Place) error {
		if d.position.Has(at.Dot) {
			return nil
		}
		err := fn(e, at)
		if err == nil && d.bounded() && d.store.Dirty() >= checkpointBytes {
			d.position = d.position.With(at.Dot)
			d.checkpoint()
		}
		return err
	})
}

func (d *Driver) apply(p fold.Progress, b *batch.Batch) error {
	if name, ok := sagaevent.SagaOf(b.Stream); ok {
		return d.eachNewEvent(b, func(e *event.Event, at vclock.Place) error { return d.record(p, name, e, at) })
	}
	if b.Stream == control.DeadLettersTopic {
		return d.answerAgain(b)
	}
	names, watched := d.watched[b.Stream]
	if !watched {
		return nil
	}
	return d.eachNewEvent(b, func(e *event.Event, at vclock.Place) error {
		d.answer(b.Stream, e, at)
		d.noteCommand(b.Stream, e, at)
		for _, name := range names {
			d.startOrAbort(p, name, b, e, at)
		}
		return nil
	})
}
