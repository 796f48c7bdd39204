package sagas

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"

	"replicator/event"
	"replicator/internal/batch"
	"replicator/internal/fold"
	"replicator/internal/journal"
	"replicator/internal/sagaevent"
	"replicator/saga"
	"replicator/vclock"
)

// catchUp applies all that the journal holds.
func (d *Driver) catchUp() error {
	p, end := d.opts.Progress(), d.opts.Journal.Heads().Clock()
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
		if d.position = d.position.With(b.Last()); d.store.Dirty() >= checkpointBytes {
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
		again := d.opts.Journal.NewReader(began.Merge(d.opts.Journal.Trimmed().Clock()), journal.Query{Stream: rule.Stream})
		for {
			b, err := again.Next()
			if err != nil {
				return err
			} else if b == nil || !d.position.Has(b.Last()) {
				break
			}
			if err := d.eachEvent(b, func(e *event.Event, at vclock.Place) error {
				d.startOrAbort(p, name, b.Stream, e, at)
				return nil
			}); err != nil {
				return err
			}
		}
	}
	d.version = p.Rules.Version
	return nil
}

func (d *Driver) eachEvent(b *batch.Batch, fn func(*event.Event, vclock.Place) error) error {
	events, err := d.unpacker.Unpack(b)
	for i := 0; i < len(events) && err == nil; i++ {
		e := event.View(events[i])
		err = fn(&e, b.Place(i))
	}
	return err
}

func (d *Driver) apply(p fold.Progress, b *batch.Batch) error {
	if name, ok := sagaevent.SagaOf(b.Stream); ok {
		return d.eachEvent(b, func(e *event.Event, at vclock.Place) error { return d.record(p, name, e, at) })
	}
	names, watched := d.watched[b.Stream]
	if !watched {
		return nil
	}
	return d.eachEvent(b, func(e *event.Event, at vclock.Place) error {
		d.answer(b.Stream, e, at)
		for _, name := range names {
			d.startOrAbort(p, name, b.Stream, e, at)
		}
		return nil
	})
}

func noticeOf(e *event.Event, at vclock.Place) saga.Notice {
	return saga.Notice{ID: string(e.ID()), Type: string(e.Type()), Region: at.Origin.Region, Stamp: at.Stamp}
}

func (d *Driver) startOrAbort(p fold.Progress, name, stream string, e *event.Event, at vclock.Place) {
	rule := d.inForce[name]
	starts := rule != nil && rule.Stream == stream && rule.Type == string(e.Type()) && !d.began[name].Has(at.Dot)
	if e.Subject() == nil || !starts && !d.abortTypes[string(e.Type())] {
		return
	}
	ref, n := sagaevent.Ref{Saga: name, ID: string(e.Subject())}, noticeOf(e, at)
	in := d.load(ref)
	switch {
	case starts && at.Origin == d.opts.Self && (in == nil || expired(p, in, at.Stamp)):
		in = d.replace(ref, in)
		in.start = bytes.Clone(sagaevent.Data(e))
		in.Join(&saga.Track{Start: at, StartID: n.ID, Rule: rule})
	case in == nil:
		return
	case starts:
		n.Ignored = "the saga had started already"
		if slices.ContainsFunc(in.Tracks, func(t *saga.Track) bool { return t.StartID == n.ID }) || !in.Note(n) {
			return
		}
	default:
		pinned := in.Leader().Rule
		if n.Aborts = pinned.Stream == stream && slices.Contains(pinned.AbortOn, n.Type); !n.Aborts || !in.Note(n) {
			return
		}
	}
	d.changed(ref, in)
}

func (d *Driver) answer(stream string, e *event.Event, at vclock.Place) {
	to, done, isAnswer := sagaevent.Answer(e)
	if !isAnswer {
		return
	}
	id, possible := sagaevent.Answered(e)
	if !possible {
		return // the fold reports it
	}
	ref, move, in := d.command(id)
	if in == nil {
		d.keepEarly(id, stream, e, at)
		return
	}
	n, rule := noticeOf(e, at), in.Leader().Rule
	n.Answers, n.Done, n.Data = move, done, sagaevent.Data(e)
	if rule.TypeOf(move) != to || to == "" || rule.Steps[move.Step].Stream != stream {
		n.Ignored = "its type or stream is not that of the command which it names"
	}
	if in.Note(n) {
		d.changed(ref, in)
	}
}

// recallStart fetches the data of this region's own start if the driver has passed
// over it, as it does after a crash when the rule is not the one in force.
func (d *Driver) recallStart(in *instance, start vclock.Place) error {
	if t := in.Track(start.Origin.Region); start.Origin != d.opts.Self || t != nil && t.Start.Dot == start.Dot {
		return nil
	}
	b, err := d.opts.Journal.Find(start.Dot)
	if b == nil {
		if errors.Is(err, journal.ErrTrimmed) {
			return nil // the instance can still be undone, by its keys
		}
		return err
	}
	// The driver's own unpacker holds the batch that is being applied.
	events, err := new(batch.Unpacker).Unpack(b)
	if err == nil {
		e := event.View(events[start.Seq-b.First])
		in.start = sagaevent.Data(&e)
	}
	return err
}

// record applies an event of a saga's own stream.
func (d *Driver) record(p fold.Progress, name string, e *event.Event, at vclock.Place) error {
	rec, err := sagaevent.Read(e, at)
	if err != nil {
		return err
	}
	ref := sagaevent.Ref{Saga: name, ID: string(e.Subject())}
	in := d.load(ref)
	if rec.First != nil {
		if in == nil || expired(p, in, rec.First.Start.Stamp) || in.drivenBefore(rec.First.Driver()) {
			in = d.replace(ref, in)
		}
		if rec.First.Rule, err = d.pin(rec.RuleJSON); err != nil {
			return err
		}
		if err := d.recallStart(in, rec.First.Start); err != nil {
			return err
		}
		d.watch(name, rec.First.Rule)
		in.Join(rec.First)
	}
	if in == nil {
		return d.failure() // it has expired here
	}
	if track := in.Track(at.Origin.Region); rec.Kind == 0 {
		n := noticeOf(e, at)
		n.Retries = rec.Attempt
		in.Note(n)
	} else if track != nil {
		if rec.Sends() && track.Rule.TypeOf(rec.Move) == "" {
			return errors.New("a decision names a step that its rule does not have")
		}
		if track.Decisions = append(track.Decisions, rec.Decision); rec.Sends() {
			d.putCommand(ref, rec.Move)
		}
	}
	d.changed(ref, in)
	if d.anyEarly && rec.Sends() && at.Origin != d.opts.Self {
		d.claimEarly(ref.CommandID(rec.Move), rec.Stamp)
	}
	return d.failure()
}
