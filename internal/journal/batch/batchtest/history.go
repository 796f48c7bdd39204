// Package batchtest makes valid histories of several regions for tests: with
// partitions, relays, skewed clocks, equal stamps, ticks and control records.
// One seed always gives the same bytes.
package batchtest

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/google/uuid"

	"replicator/internal/base/member"
	"replicator/internal/journal/batch"
	"replicator/vclock"
)

// Topic is the topic of control records, unless Options says otherwise.
const Topic = "$test"

// Streams are the streams of events. Each is rarer than the one before.
var Streams = []string{"orders", "usage", "audit"}

// Options shapes a history.
type Options struct {
	Regions int
	// Batches is how many are made before the partitions heal.
	Batches int
	// Control makes a control record. Nil gives records of Topic.
	Control func(*rand.Rand) (topic string, record []byte)
}

// History is all that some regions wrote. It ends healed: a last tick from each
// region covers every batch that is not a tick.
type History struct {
	Members []member.Member
	Origins []vclock.Origin
	// Batches is in the order of their making, which is a causal order.
	Batches []*batch.Batch
}

// Rand returns the source of randomness for a seed.
func Rand(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

// Event returns the content of the event that a history has at d.
func Event(d vclock.Dot) []byte {
	return fmt.Appendf(nil, `{"specversion":"1.0","id":"%d","source":"%s","type":"test"}`, d.Seq, d.Origin.Region)
}

type region struct {
	batch.Author
	skew time.Duration
	side int
}

// New makes a history.
func New(rng *rand.Rand, opts Options) *History {
	h := &History{}
	regions := make([]*region, opts.Regions)
	for i := range regions {
		o := member.Member{Region: fmt.Sprintf("region-%d", i)}.Origin(rng.Uint64())
		h.Members, h.Origins = append(h.Members, member.Of(o)), append(h.Origins, o)
		regions[i] = &region{Author: batch.Author{Origin: o, Share: 1 << 30}, skew: time.Duration(rng.IntN(4)) * time.Second}
	}
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for len(h.Batches) < opts.Batches {
		now = now.Add(time.Duration(rng.IntN(2)) * time.Second)
		r, peer := regions[rng.IntN(len(regions))], regions[rng.IntN(len(regions))]
		if rng.IntN(12) == 0 {
			r.side = rng.IntN(2)
		}
		if r.side == peer.side {
			h.pull(r, peer, 1+rng.IntN(16))
		}
		h.write(r, draft(rng, r, opts), now)
	}
	for _, r := range regions {
		for _, peer := range regions {
			h.pull(r, peer, len(h.Batches))
		}
		h.write(r, batch.Draft{}, now)
	}
	return h
}

func draft(rng *rand.Rand, r *region, opts Options) batch.Draft {
	switch n := rng.IntN(10); {
	case n < 3:
		return batch.Draft{}
	case n < 5:
		d := batch.Draft{Kind: batch.Control, Stream: Topic, Body: []byte("record")}
		if opts.Control != nil {
			d.Stream, d.Body = opts.Control(rng)
		}
		return d
	}
	stream := 0
	for stream < len(Streams)-1 && rng.IntN(8) == 0 {
		stream++
	}
	d := batch.Draft{Kind: batch.Events, Stream: Streams[stream], IDs: make([]uuid.UUID, 1+rng.IntN(5))}
	var p batch.Packer
	for i := range d.IDs {
		binary.BigEndian.PutUint64(d.IDs[i][:], rng.Uint64())
		p.Add(Event(vclock.Dot{Origin: r.Origin, Seq: r.Held.Of(r.Origin).Seq + 1 + uint64(i)}))
	}
	d.Body = p.Pack()
	return d
}

func (h *History) write(r *region, d batch.Draft, now time.Time) {
	b, err := batch.Build(d, r.Author, r.Held.Stamp().Next(now.Add(r.skew)))
	if err != nil {
		panic(err)
	}
	h.Batches, r.Held = append(h.Batches, b), r.Held.With(b)
}

// pull gives r the first few batches that it lacks and peer holds.
func (h *History) pull(r, peer *region, limit int) {
	for _, b := range h.Batches {
		if last := b.Last(); limit > 0 && !r.Held.Has(last) && peer.Held.Has(last) {
			r.Held = r.Held.With(b)
			limit--
		}
	}
}

// Delivery returns the batches in a random order that the causal gate allows.
// It favours one origin for long runs, as a region behind a slow link would.
func (h *History) Delivery(rng *rand.Rand) (order []*batch.Batch) {
	queues := make([][]*batch.Batch, len(h.Origins))
	for _, b := range h.Batches {
		i := slices.Index(h.Origins, b.Origin)
		queues[i] = append(queues[i], b)
	}
	var held vclock.Clock
	for len(order) < len(h.Batches) {
		q := &queues[rng.IntN(len(queues))]
		for run := 1 << rng.IntN(6); run > 0 && len(*q) > 0; run-- {
			b := (*q)[0]
			if !held.With(b.Last()).Covers(b.Clock()) {
				break
			}
			order, held, *q = append(order, b), held.With(b.Last()), (*q)[1:]
		}
	}
	return order
}
