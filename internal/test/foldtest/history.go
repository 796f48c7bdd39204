// Package foldtest runs the real fold on one goroutine and a simulated clock. A
// History is what some regions wrote. A Replica takes it in any causal order,
// with checkpoints, trimming and crashes wherever a test puts them.
package foldtest

import (
	"fmt"
	"testing"
	"time"

	"replicator/internal/event"
	"replicator/internal/fold"
	"replicator/internal/journal/batch"
	"replicator/internal/mesh/versions"
	"replicator/internal/rules"
	"replicator/vclock"
)

// History is written by regions that are numbered from 0, and named r0, r1 and so on.
type History struct {
	Members []string
	// Batches is in a causal order.
	Batches []*batch.Batch
	// Now is every region's wall clock.
	Now time.Time

	t       testing.TB
	regions []region
	drafts  map[*batch.Batch]batch.Draft
}

type region struct {
	batch.Author
	side int
	// lacks is the index of the first batch that the region may not hold.
	lacks int
}

// NewHistory returns an empty history of connected regions.
func NewHistory(t testing.TB, regions int) *History {
	h := &History{t: t, Now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), drafts: map[*batch.Batch]batch.Draft{}}
	for i := range regions {
		origin := vclock.Origin{Region: fmt.Sprint("r", i), Incarnation: 1}
		h.Members, h.regions = append(h.Members, origin.Region), append(h.regions, region{Author: batch.Author{Origin: origin}})
	}
	return h
}

// Switch upgrades every region to this program, and switches the mesh to its versions. That changes
// something only for a replica from NewFirstReplica.
func (h *History) Switch() {
	for r := range h.regions {
		h.Control(r, versions.Topic, versions.Record{Level: versions.Supported()}.Encode())
	}
	h.Settle()
	h.Control(0, versions.Topic, versions.Record{Level: versions.Supported(), Switch: true}.Encode())
	h.Settle()
}

// Event returns a CloudEvent with the given JSON as its data.
func Event(id, eventType, subject, data string) string {
	return fmt.Sprintf(`{"specversion":"1.0","id":%q,"source":"test","type":%q,"subject":%q,"data":%s}`, id, eventType, subject, data)
}

// Advance moves the wall clock.
func (h *History) Advance(d time.Duration) { h.Now = h.Now.Add(d) }

// Held returns what a region holds.
func (h *History) Held(r int) vclock.Clock { return h.regions[r].Held.Clock() }

// Publish stores events in a region as one batch. It does not look for duplicates.
func (h *History) Publish(r int, stream string, events ...string) *batch.Batch {
	h.t.Helper()
	return h.write(r, h.draft(stream, events))
}

func (h *History) draft(stream string, events []string) batch.Draft {
	h.t.Helper()
	d := batch.Draft{Kind: batch.Events, Stream: stream}
	var p batch.Packer
	for _, raw := range events {
		e, err := event.Parse([]byte(raw))
		must(h.t, err)
		p.Add(e.Raw)
		d.IDs = append(d.IDs, e.Identity())
	}
	d.Body = p.Pack()
	return d
}

// Control stores a control record in a region.
func (h *History) Control(r int, topic string, record []byte) *batch.Batch {
	return h.write(r, batch.Draft{Kind: batch.Control, Stream: topic, Body: record})
}

// Rules applies a document in a region.
func (h *History) Rules(r int, document string) *batch.Batch {
	h.t.Helper()
	parsed, err := rules.Parse("rules", []byte(document), rules.Options{Members: h.Members})
	must(h.t, err)
	return h.Control(r, fold.RulesTopic, parsed.Record())
}

// Write stores any draft in a region.
func (h *History) Write(r int, d batch.Draft) *batch.Batch { return h.write(r, d) }

// Tick makes a region tick.
func (h *History) Tick(r int) *batch.Batch { return h.write(r, batch.Draft{}) }

func (h *History) write(r int, d batch.Draft) *batch.Batch {
	author := &h.regions[r].Author
	b := h.build(d, *author, author.Held.Stamp().Next(h.Now))
	author.Held = author.Held.With(b)
	return b
}

func (h *History) build(d batch.Draft, by batch.Author, stamp vclock.Stamp) *batch.Batch {
	b, err := batch.Build(d, by, stamp)
	must(h.t, err)
	h.Batches, h.drafts[b] = append(h.Batches, b), d
	return b
}

// Partition puts a region on a side of the network. All begin on side 0.
func (h *History) Partition(r, side int) { h.regions[r].side = side }

// Deliver gives one region all that another holds, if they are on one side.
func (h *History) Deliver(from, to int) {
	sender, r := &h.regions[from], &h.regions[to]
	if sender.side != r.side {
		return
	}
	for i := r.lacks; i < len(h.Batches); i++ {
		b := h.Batches[i]
		if !r.Held.Has(b.Last()) && sender.Held.Has(b.Last()) {
			r.Held = r.Held.With(b)
		}
		if i == r.lacks && r.Held.Has(b.Last()) {
			r.lacks++
		}
	}
}

// Settle heals the network and exchanges ticks, until all that was written has
// settled and log time has reached Now.
func (h *History) Settle() {
	for r := range h.regions {
		h.Partition(r, 0)
		h.Deliver(r, 0)
	}
	for r := range h.regions {
		h.Deliver(0, r)
	}
	for r := range h.regions {
		h.Tick(r)
	}
}

func must(t testing.TB, err error) {
	if err != nil {
		t.Helper()
		t.Fatal(err)
	}
}
