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
)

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

// authorSeparator comes before an author's name. The events and reasons that it follows never hold a zero byte.
const authorSeparator = "\x00"

// Signed adds the name of its author, if there is one, to the record of a decision.
func Signed(record []byte, author string) []byte {
	if author == "" {
		return record
	}
	return append(record, authorSeparator+author...)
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
	written, author, _ := bytes.Cut(r.Rest(), []byte(authorSeparator))
	c.Write.Event = written
	c.Author = string(author)
	c.Key = event.View(c.Write.Event).Subject()
	if err := r.Close(); err != nil {
		return c, fmt.Errorf("read a decision: %w", err)
	}
	return c, nil
}
