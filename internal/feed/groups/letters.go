package groups

import (
	"errors"
	"fmt"
	"slices"

	"replicator/internal/base/alarm"
	"replicator/internal/base/jsonout"
	"replicator/internal/base/tally"
	"replicator/internal/event"
	"replicator/internal/feed"
	"replicator/internal/fold/control"
	"replicator/internal/fold/derived"
	"replicator/internal/journal"
	"replicator/internal/journal/consumers"
	"replicator/internal/journal/ingest"
	"replicator/vclock"
)

// lettersAtOnce bounds the dead letters that are stored before one record.
const lettersAtOnce = 256

// letter is a dead letter at its place in the journal.
type letter struct {
	consumers.Letter
	at vclock.Place
}

// storeLetters stores the dead letters of the first dying entries, and ends those. It gives up the lock meanwhile.
// A refusal, as from a full disk, leaves them dying, and must not fail the acknowledgements that are being saved.
func (g *group) storeLetters() error {
	if len(g.dying) == 0 || g.deleted {
		return nil
	}
	n := 0
	for size := 0; n < min(len(g.dying), lettersAtOnce) && size < feed.MaxPageBytes; n++ {
		size += g.dying[n].size
	}
	entries := slices.Clone(g.dying[:n])
	events, err := g.eventsOf(g.m.opts.Life, entries)
	if err != nil {
		return err
	}
	g.dying = slices.Delete(g.dying, 0, n)
	var letters []consumers.Letter
	var kept, gone []*entry
	for i, e := range entries {
		if events[i] == nil {
			g.finish(e)
			gone = append(gone, e)
			continue
		}
		kept = append(kept, e)
		letters = append(letters, consumers.Letter{ID: g.id, Of: e.Dot, Deliveries: e.Failures, Reason: e.reason, Event: events[i]})
	}
	g.loseEntries(gone)
	to := g.DeadLetter
	g.mu.Unlock()
	refusals := g.m.writeLetters(letters, to)
	g.mu.Lock()
	g.noteLetters(kept, refusals)
	return nil
}

// noteLetters ends the entries whose letters are stored, and raises the alarm.
func (g *group) noteLetters(entries []*entry, refusals []error) {
	detail := ""
	g.lettersRefused = false
	for i, e := range entries {
		if refusals[i] != nil {
			g.dying, g.lettersRefused = append(g.dying, e), true
			detail = fmt.Sprintf("group %s of %s cannot store a dead letter, so that event's subject waits: %v", g.id.Name, g.id.Stream, refusals[i])
			continue
		}
		g.finish(e)
		g.m.tally.Add(tally.GroupDeadLetters, labelOf(g.id), 1)
		if detail == "" {
			detail = fmt.Sprintf("group %s of %s has given up on events; `replicator dead-letters %[2]s %[1]s` lists them", g.id.Name, g.id.Stream)
		}
	}
	if detail != "" {
		g.m.opts.Alarms.RaiseFor(noticeFor, alarm.GroupDeadLetters, labelOf(g.id), detail)
	}
}

// writeLetters publishes each letter to a stream, and then stores its record. One that the stream does not take is
// reported in sys.rejected instead, unless it came from there. It returns an error or nil for each.
func (m *Manager) writeLetters(letters []consumers.Letter, to string) []error {
	var events []event.Event
	for i, l := range letters {
		e, fits := m.eventOf(l, to)
		if fits {
			events = append(events, e)
		}
		letters[i].Report = !fits && l.Stream != derived.Rejected
	}
	if len(events) > 0 {
		if _, err := m.opts.Writer.Publish(m.opts.Life, to, events, nil); err != nil {
			return slices.Repeat([]error{err}, len(letters))
		}
	}
	pending := make([]ingest.Pending, len(letters))
	for i, l := range letters {
		pending[i] = m.opts.Writer.BeginRecordWithinShare(consumers.LetterTopic, l.Encode())
	}
	refusals := make([]error, len(letters))
	for i, wait := range pending {
		_, refusals[i] = wait(m.opts.Life)
	}
	return refusals
}

// eventOf returns a letter as an event like those of sys.rejected, if a stream of the user's will take it.
func (m *Manager) eventOf(l consumers.Letter, to string) (_ event.Event, fits bool) {
	if to == derived.Rejected {
		return event.Event{}, false
	}
	dead, cause := event.View(l.Event), control.CauseOf(l, m.self.Region)
	data := derived.Coded(jsonout.Object{}.Text("rule", control.GroupRule).Text("reason", cause.Why.Error()), cause.Why)
	text := jsonout.Object{}.Text("specversion", "1.0").Text("id", cause.ID.String()).Text("source", "replicator").Text("type", "event.rejected")
	if subject := dead.Subject(); subject != nil {
		text = text.Text("subject", string(subject))
	}
	e, err := event.Parse(text.Text("causationid", string(dead.ID())).Raw("data", data.Text("stream", l.Stream).Raw("event", l.Event).Close()).Close())
	return e, err == nil && m.opts.Fold.Progress().CheckEvents(to, []event.Event{e}) == nil
}

// letterAt returns the letter that a dot names, if the journal has one there.
func (m *Manager) letterAt(d vclock.Dot) (_ letter, found bool, _ error) {
	b, err := m.opts.Journal.Find(d)
	if errors.Is(err, journal.ErrTrimmed) {
		return letter{}, false, nil
	}
	if b == nil || b.Stream != consumers.LetterTopic || b.Last() != d {
		return letter{}, false, err
	}
	l, err := consumers.ReadLetter(b.Record())
	return letter{l, b.Place(0)}, err == nil, err
}

// scanLetters visits the letters of all groups that one origin wrote after a dot, until visit returns false.
// It returns the dot up to which it has passed, which is before that letter.
func (m *Manager) scanLetters(after vclock.Dot, visit func(letter) bool) (passed vclock.Dot, _ error) {
	j, query := m.opts.Journal, journal.Query{Origin: after.Origin, Stream: consumers.LetterTopic}
	r := j.NewReader(j.Trimmed().Clock().With(after), query)
	for {
		b, err := r.Next()
		passed = vclock.Dot{Origin: after.Origin, Seq: r.Passed().Get(after.Origin)}
		if errors.Is(err, journal.ErrTrimmed) {
			r = j.NewReader(j.Trimmed().Clock().With(passed), query)
			continue
		}
		if b == nil {
			return passed, err
		}
		l, err := consumers.ReadLetter(b.Record())
		if err != nil || !visit(letter{l, b.Place(0)}) {
			return passed, err
		}
	}
}
