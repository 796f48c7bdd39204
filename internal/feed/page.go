package feed

import (
	"hash/crc32"
	"slices"
	"sync"

	"github.com/tidwall/gjson"

	"replicator/internal/event"
	"replicator/internal/journal"
	"replicator/internal/journal/batch"
	"replicator/vclock"
)

// Filter selects events. The zero Filter selects all.
type Filter struct {
	Types         []string
	Shard, Shards int
	// Home selects events by their home region and their stamp.
	Home func(region string, at vclock.Stamp) bool
	// About selects derived events by their data.stream, which is empty in one about the rules.
	About func(stream string) bool
}

// Matches takes the origin's region for the home of an event that names none.
func (f Filter) Matches(raw []byte, at vclock.Place) bool {
	if f.About != nil && !f.About(gjson.GetBytes(raw, "data.stream").Str) {
		return false
	}
	if len(f.Types) == 0 && f.Shards == 0 && f.Home == nil {
		return true
	}
	e := event.View(raw)
	if len(f.Types) > 0 && !slices.ContainsFunc(f.Types, func(t string) bool { return t == string(e.Type()) }) {
		return false
	}
	if f.Shards > 0 && shardOf(&e, f.Shards) != f.Shard {
		return false
	}
	if home := e.Home(); home != nil {
		at.Origin.Region = string(home)
	}
	return f.Home == nil || f.Home(at.Origin.Region, at.Stamp)
}

// shardOf must never change: workers keep one cursor for each shard.
func shardOf(e *event.Event, shards int) int {
	key := e.Subject()
	if key == nil {
		id := e.Identity()
		key = id[:]
	}
	// The multiplication spreads keys that differ in few bits.
	hash := uint32(uint64(crc32.ChecksumIEEE(key)) * 0x9E3779B97F4A7C15 >> 32)
	return int(uint64(hash) * uint64(shards) >> 32)
}

// PageBuilder collects events, up to its limits.
type PageBuilder struct {
	Filter              Filter
	MaxEvents, MaxBytes int
	// EachCursor asks for Cursors.
	EachCursor bool
	// Visit, if set, gets each event in place of Events. raw is valid only during the call.
	Visit func(raw []byte, at vclock.Place)

	// Cursor covers all that the page holds or has passed over.
	Cursor  journal.Cursor
	Events  [][]byte
	Cursors []string
	// Twins counts the events that were passed over as copies of others.
	Twins int

	buf          []byte
	count, bytes int
}

// Full reports whether the page has reached a limit.
func (p *PageBuilder) Full() bool { return p.count >= p.MaxEvents || p.bytes >= p.MaxBytes }

var unpackers = sync.Pool{New: func() any { return new(batch.Unpacker) }}

// addBatch adds the events of b that follow the cursor and are not skipped.
func (p *PageBuilder) addBatch(b *batch.Batch, skipped batch.Set) error {
	unpacker := unpackers.Get().(*batch.Unpacker)
	defer unpackers.Put(unpacker)
	events, err := unpacker.Unpack(b)
	if err != nil {
		return err
	}
	i := int(max(b.First, p.Cursor.Clock.Get(b.Origin)+1) - b.First)
	for ; i < b.Count && !p.Full(); i++ {
		if skipped.Has(i) {
			p.Twins++
			continue
		}
		if !p.Filter.Matches(events[i], b.Place(i)) {
			continue
		}
		p.add(events[i], b.Place(i))
		if p.EachCursor {
			p.Cursor.Clock = p.Cursor.Clock.With(b.Place(i).Dot)
			p.Cursors = append(p.Cursors, p.Cursor.String())
		}
	}
	p.Cursor.Clock = p.Cursor.Clock.With(b.Place(i - 1).Dot)
	return nil
}

// add packs events into buffers that grow with the page.
func (p *PageBuilder) add(raw []byte, at vclock.Place) {
	p.count++
	if p.Visit != nil {
		p.bytes += len(raw)
		p.Visit(raw, at)
		return
	}
	const added = 256 // room for the attributes that delivery adds
	if need := len(raw) + added; cap(p.buf) < need {
		p.buf = make([]byte, 0, max(need, min(p.bytes, 256<<10)))
	}
	delivered := event.AppendDelivered(p.buf, raw, at)
	p.Events, p.bytes = append(p.Events, slices.Clip(delivered)), p.bytes+len(delivered)
	p.buf = delivered[len(delivered):]
}
