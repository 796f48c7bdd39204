package foldtest

import (
	"replicator/internal/base/member"
	"replicator/internal/journal/batch"
	"replicator/vclock"
)

// Lost is a region that is no member, and whose batches are not in the history.
type Lost struct {
	h *History
	batch.Author
}

// Lose returns a lost region that holds what region r does now. It is no founder.
func (h *History) Lose(name string, r int) *Lost {
	return &Lost{h, batch.Author{Origin: member.Member{Region: name, Epoch: 1}.Origin(1), Held: h.regions[r].Held}}
}

// Publish stores events that reach nobody.
func (l *Lost) Publish(stream string, events ...string) *batch.Batch {
	return l.Write(l.h.draft(stream, events))
}

// Write stores any batch.
func (l *Lost) Write(d batch.Draft) *batch.Batch {
	b, err := batch.Build(d, l.Author, l.Held.Stamp().Next(l.h.Now))
	must(l.h.t, err)
	l.Held = l.Held.With(b)
	return b
}

// Republish publishes a lost region's events again in a region.
func (h *History) Republish(r int, b *batch.Batch) *batch.Batch {
	d := b.Again()
	d.Stranded = &batch.Stranded{Source: b.Hash, Stamp: b.Stamp, Copies: []vclock.Dot{b.Place(0).Dot}, Clock: b.Clock()}
	return h.write(r, d)
}
