package keyed

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/google/uuid"

	"replicator/conflict"
	"replicator/internal/base/codec"
	"replicator/internal/event"
	"replicator/internal/journal/batch"
	"replicator/vclock"
)

// Change is one step of one key. The fold and the provisional view both go
// through it, so they cannot disagree.
type Change struct {
	Key   []byte
	Write conflict.Write
	Clock vclock.Clock
	// Twin marks a copy of an earlier write. Decision marks a person's decision.
	Twin     bool
	Decision *conflict.Decision
	// Author names the token that decided, if there was one.
	Author string

	// A stranded write has the dots of its earlier copies, and the clock of the first.
	copies     []vclock.Dot
	firstClock vclock.Clock
}

// EventChange returns the change that the i-th event of b makes, given b's clock.
func EventChange(e *event.Event, b *batch.Batch, i int, clock vclock.Clock, twin bool) Change {
	c := Change{Key: e.Subject(), Write: conflict.Write{Place: b.Place(i), ID: e.Identity(), Event: e.Raw}, Clock: clock, Twin: twin}
	if s := b.Stranded; s != nil {
		c.copies, c.firstClock = s.CopiesOf(i), s.Clock
	}
	return c
}

// Apply changes r, and reports whether it may have.
func (c Change) Apply(r *conflict.Register, rule *conflict.Rule, horizon vclock.Stamp) (_ conflict.Outcome, changed bool) {
	if c.Twin {
		for _, at := range c.copies {
			changed = r.Twin(c.Write.ID, at) || changed
		}
		return conflict.Outcome{}, r.Twin(c.Write.ID, c.Write.Place.Dot) || changed
	}
	// An old deletion counts as forgotten whether or not Tidy has come to it yet.
	if at, deleted := r.Tombstone(); deleted && at.Stamp < horizon && c.Clock.Has(at.Dot) {
		*r = conflict.Register{}
	}
	if c.Decision != nil {
		return r.Resolve(rule, c.Write, c.Clock, *c.Decision), true
	}
	if c.copies != nil {
		return r.ApplyStranded(rule, c.Write, c.copies, c.firstClock), true
	}
	return r.Apply(rule, c.Write, c.Clock), true
}

const decisionPrefix = "$decisions/"

// DecisionTopic returns the topic of the control records that decide a stream's conflicts.
func DecisionTopic(stream string) string { return decisionPrefix + stream }

// DecidedStream is the inverse of DecisionTopic.
func DecidedStream(topic string) (stream string, ok bool) {
	return strings.CutPrefix(topic, decisionPrefix)
}

// DecisionRecord returns the control record of a decision, which writes the given event.
func DecisionRecord(id uuid.UUID, written []byte, d conflict.Decision) []byte {
	var w codec.Writer
	w.Raw(id[:])
	w.Raw(d.Chosen[:])
	w.Len(len(d.Seen))
	for _, dot := range d.Seen {
		w.Dot(dot)
	}
	w.Raw(written)
	return w
}

// authorMark comes between a text that cannot hold it and the name of an author.
const authorMark = "\x00"

// Signed adds the name of its author, if there is one, to the record of a decision.
func Signed(record []byte, author string) []byte {
	if author == "" {
		return record
	}
	return append(record, authorMark+author...)
}

// DecisionChange returns the change that a control record makes.
func DecisionChange(b *batch.Batch) (Change, error) {
	r := codec.NewReader(b.Record())
	c := Change{Write: conflict.Write{Place: b.Place(0)}, Clock: b.Clock(), Decision: &conflict.Decision{}}
	copy(c.Write.ID[:], r.Raw(len(c.Write.ID)))
	copy(c.Decision.Chosen[:], r.Raw(len(c.Decision.Chosen)))
	for range r.Len() {
		c.Decision.Seen = append(c.Decision.Seen, r.Dot())
	}
	written, author, _ := bytes.Cut(r.Rest(), []byte(authorMark))
	c.Write.Event, c.Author = written, string(author)
	c.Key = event.View(c.Write.Event).Subject()
	if err := r.Close(); err != nil {
		return c, fmt.Errorf("read a decision: %w", err)
	}
	return c, nil
}
