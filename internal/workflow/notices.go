package workflow

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"replicator/internal/event"
	"replicator/internal/fold"
	"replicator/internal/fold/control"
	"replicator/internal/fold/derived"
	"replicator/internal/journal/batch"
	"replicator/internal/workflow/sagaevent"
	"replicator/internal/workflow/tracks"
	"replicator/vclock"
)

// maxNoticeType is more than any type in a rule has. An ignored answer can have a longer one.
const maxNoticeType = 1 << 10

func noticeOf(e *event.Event, at vclock.Place) tracks.Notice {
	kind := string(e.Type())
	if len(kind) > maxNoticeType {
		kind = strings.ToValidUTF8(kind[:maxNoticeType], "")
	}
	return tracks.Notice{ID: string(e.ID()), Type: kind, Region: at.Origin.Region, Stamp: at.Stamp}
}

func (d *Driver) startOrAbort(p fold.Progress, name string, b *batch.Batch, e *event.Event, at vclock.Place) {
	rule := d.inForce[name]
	starts := rule != nil && rule.Stream == b.Stream && rule.Type == string(e.Type()) && !d.began[name].Has(at.Dot)
	if e.Subject() == nil || !starts && !d.abortTypes[string(e.Type())] {
		return
	}
	ref, n := sagaevent.Ref{Saga: name, ID: string(e.Subject())}, noticeOf(e, at)
	in := d.load(ref)
	if in == nil || starts && expired(p, in, firstStamp(b)) {
		in = d.replace(ref, in)
	}
	if !starts {
		// An abort that comes before its start waits for it.
		pinned := cmp.Or(in.rule(), rule)
		n.Aborts = pinned != nil && pinned.Stream == b.Stream && slices.Contains(pinned.AbortOn, n.Type)
		if n.Aborts {
			d.note(ref, in, n)
		}
		return
	}
	known := slices.ContainsFunc(in.Tracks, func(t *tracks.Track) bool { return t.StartID == n.ID })
	n.Ignored = "the saga had started already"
	noted := false
	if in.started() && !known {
		noted = in.Note(n)
	}
	heard := in.addStart(&tracks.Track{Start: at, StartID: n.ID, Data: bytes.Clone(sagaevent.Data(e)), Rule: rule})
	if heard || noted {
		d.changed(ref, in)
	}
}

// note gives an instance an abort or an answer.
func (d *Driver) note(ref sagaevent.Ref, in *instance, n tracks.Notice) {
	kept := d.asReleased(in, &n)
	if !kept {
		return
	}
	changed := in.Note(n)
	if changed {
		d.changed(ref, in)
	}
}

// answerAgain takes the successes that were dropped as duplicates of other events. A worker that
// gives all its answers to a command one id could otherwise never take back a failure.
func (d *Driver) answerAgain(b *batch.Batch) error {
	letters, err := control.ReadDeadLetters(b.Record())
	if _, watched := d.watched[letters.Stream]; !watched || letters.Rule != derived.DedupRule {
		return err
	}
	for _, raw := range letters.Events {
		e := event.View(raw)
		if _, done, _ := sagaevent.Answer(&e); done {
			d.answer(letters.Stream, &e, b.Place(0))
		}
	}
	return nil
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
	n, rule := noticeOf(e, at), in.rule()
	n.Answers, n.Done, n.Data = move, done, sagaevent.Data(e)
	n.Final = !done && sagaevent.IsFinal(e)
	if rule != nil && (rule.TypeOf(move) != to || to == "" || rule.Steps[move.Step].Stream != stream) {
		n.Ignored = "its type or stream is not that of the command which it names"
	}
	d.note(ref, in, n)
}

// noteCommand learns that a command has been sent, so that whoever drives next does not send it again.
// A copy in another stream reaches no worker.
func (d *Driver) noteCommand(stream string, e *event.Event, at vclock.Place) {
	ref, isOurs := sagaevent.RefOf(e)
	if !isOurs {
		return
	}
	if in := d.load(ref); in.started() {
		if move, unsent := in.unsent(); unsent && in.Leader().Rule.StreamOf(move) == stream && ref.CommandID(move).String() == string(e.ID()) {
			in.sent, in.sentAt = move, at.Dot
			d.changed(ref, in)
		}
	}
}

// firstStamp returns when a batch's events were first accepted, which is earlier
// than its stamp if they were stranded and have been published again.
func firstStamp(b *batch.Batch) vclock.Stamp {
	if b.Stranded != nil {
		return b.Stranded.Stamp
	}
	return b.Stamp
}
