package workflow

import (
	"errors"
	"slices"

	"replicator/internal/base/member"
	"replicator/internal/base/tally"
	"replicator/internal/event"
	"replicator/internal/fold"
	"replicator/internal/journal"
	"replicator/internal/journal/batch"
	"replicator/internal/workflow/sagaevent"
	"replicator/internal/workflow/tracks"
	"replicator/saga"
	"replicator/vclock"
)

// record applies an event of a saga's own stream.
func (d *Driver) record(p fold.Progress, name string, e *event.Event, at vclock.Place) error {
	ref, n := sagaevent.Ref{Saga: name, ID: string(e.Subject())}, noticeOf(e, at)
	in := d.load(ref)
	if n.Type == sagaevent.AbortIgnoredType {
		d.count(tally.AbortsIgnored, name, at)
		if in.started() {
			in.Note(n)
			d.changed(ref, in)
		}
		return d.failure()
	}
	rec, err := sagaevent.Read(e, at)
	if err != nil {
		return err
	}
	if rec.Stranded {
		if in == nil {
			in = &instance{}
		}
		in.unreported = slices.DeleteFunc(in.unreported, func(m saga.Move) bool { return m == rec.Move })
		d.strand(ref, in, rec.Move, n)
		return d.failure()
	}
	d.countDecision(name, rec, at)
	if in != nil && rec.Track != at.Origin {
		// An heir's decision can arrive before this region knows of the cut, and says how many decisions stand.
		if t := in.Track(member.Of(rec.Track)); t != nil && (rec.First == nil || rec.First.Start == t.Start) {
			in.voidFrom(ref, t, rec.Earlier)
		}
	}
	if rec.First != nil {
		in, err = d.addTrack(p, ref, in, rec)
		if err != nil {
			return err
		}
	}
	if !in.started() {
		return d.failure() // it has expired here
	}
	track := in.Track(member.Of(rec.Track))
	if rec.Kind == 0 { // a person's retry
		n.Retries = rec.Attempt
		in.Note(n)
	} else if track != nil {
		if rec.Sends() && track.Rule.TypeOf(rec.Move) == "" {
			return errors.New("a decision names a step that its rule does not have")
		}
		if last := track.Last(); last.Kind == saga.GiveUp && rec.Cause == ref.RetryID(last.Attempt).String() {
			// The request itself may have become void since the driver saw it.
			in.Note(tracks.Notice{ID: rec.Cause, Type: sagaevent.RetryType, Region: n.Region, Stamp: n.Stamp, Retries: last.Attempt})
		}
		track.Decisions = append(track.Decisions, rec.Decision)
		if rec.Sends() {
			d.putCommand(ref, rec.Move)
		}
	}
	d.changed(ref, in)
	if d.anyEarly && rec.Sends() {
		since := rec.Stamp.Add(-earlyBy)
		if rec.Track != at.Origin && in.started() {
			d.applyEarly(ref.CommandID(rec.Move), min(since, in.Leader().Start.Stamp))
		} else if at.Origin != d.opts.Self {
			d.applyEarly(ref.CommandID(rec.Move), since)
		}
	}
	return d.failure()
}

// addTrack adds the track that a first decision begins to an instance, which may be nil.
func (d *Driver) addTrack(p fold.Progress, ref sagaevent.Ref, in *instance, rec sagaevent.Record) (_ *instance, err error) {
	t := rec.First
	t.Rule, err = d.pin(rec.RuleJSON)
	if err != nil {
		return nil, err
	}
	t.Data, err = d.startData(in, t.Start.Dot)
	if err != nil {
		return nil, err
	}
	if in == nil || expired(p, in, t.Start.Stamp) || in.drivenBefore(t.Driver()) {
		t.Data = d.whole(ref, t.Data)
		in = d.replace(ref, in)
	}
	in.heard = slices.DeleteFunc(in.heard, func(h *tracks.Track) bool { return h.Driver() == t.Driver() })
	d.watch(ref.Saga, t.Rule)
	in.AddTrack(t)
	return in, nil
}

// startData goes back to the journal for a start that the driver has passed over,
// as it does when the start's rule is not the one in force here.
func (d *Driver) startData(in *instance, start vclock.Dot) ([]byte, error) {
	if in != nil {
		if i := slices.IndexFunc(in.heard, func(t *tracks.Track) bool { return t.Start.Dot == start }); i >= 0 {
			return in.heard[i].Data, nil
		}
	}
	b, err := d.opts.Journal.Find(start)
	if b == nil {
		if errors.Is(err, journal.ErrTrimmed) {
			return nil, nil // the instance can still be undone, by its keys
		}
		return nil, err
	}
	// The driver's own unpacker holds the batch that is being applied.
	events, err := new(batch.Unpacker).Unpack(b)
	if err != nil {
		return nil, err
	}
	e := event.View(events[start.Seq-b.First])
	return sagaevent.Data(&e), nil
}
