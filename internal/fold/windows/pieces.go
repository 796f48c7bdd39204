package windows

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"time"

	"replicator/internal/base/codec"
	"replicator/internal/fold/task"
	"replicator/internal/journal/batch"
	"replicator/internal/storage/store"
	"replicator/vclock"
	"replicator/windowing"
)

// A piece is the tally of one unsettled batch for one key, in one pane or session. The overlay
// holds pieces by key and start, so a read meets only those of the results that it returns.
//
// A rule has three indexes there, each named by the rule's name and a suffix.
const (
	piecesIndex = ""
	// valuesIndex has each piece's distinct values, which most reads can do without.
	valuesIndex = "/values"
	// longIndex has the sessions that are longer than two gaps once more, by level and start.
	// The store reads only forward, and a level says how far back to look for those that cover a time.
	longIndex = "/long"
)

// Overlay is a provisional.Table. The fold's results may not depend on that package, so this one does not import it.
type Overlay interface {
	Get(name string, key []byte, at vclock.Place) []byte
	Range(name string, from, to []byte, folded batch.Heads, limit int, fn func(at vclock.Place, value []byte)) (next []byte)
	NewSet(values int) (set uint64)
	HasSet(set uint64) bool
	AddToSet(set uint64, value string) (added bool)
}

// Unsettled is where a read finds what Summarize has written. With the zero value, it reads only what has settled.
type Unsettled struct {
	Table Overlay
	// Folded is what has settled, and Indexed covers the batches that the table has.
	Folded  batch.Heads
	Indexed vclock.Clock
	Counts  *Counts
}

// KeyOfRecord returns the window key in the key of a piece's record, or nil for nil.
func KeyOfRecord(key []byte) []byte {
	if key == nil {
		return nil
	}
	return key[:len(key)-task.TimeSize]
}

// A piece of level n is shorter than 8^n seconds. No span needs more than maxLevel.
const maxLevel = 13

func levelOf(s windowing.Span) byte {
	return byte(bits.Len64(uint64(s.End.Std().Unix()-s.Start.Std().Unix()+1))+2) / 3
}

func longKey(key []byte, level byte, start windowing.Time) []byte {
	return task.AppendTime(append(slices.Clip(key), level), start)
}

type piece struct {
	tally
	at       vclock.Place
	stranded bool
	// values is how many distinct values it has, and size the bytes of its record.
	values, size int
}

// pieces reads a range of one index in order.
type pieces struct {
	*reading
	index    string
	from, to []byte
	// ahead is what has been fetched. Each fetch is twice the last, since most reads need few.
	ahead []*piece
	fetch int
}

// piecesIn returns the key's pieces that start in a span.
func (r *reading) piecesIn(s windowing.Span) *pieces {
	key := slices.Clip(r.key)
	return &pieces{reading: r, index: piecesIndex, from: task.AppendTime(key, s.Start), to: task.AppendTime(key, s.End)}
}

// peek returns the next piece, or nil.
func (c *pieces) peek() *piece {
	for len(c.ahead) == 0 {
		if c.from == nil || c.err != nil {
			return nil
		}
		c.fetch = min(max(4, 2*c.fetch), 1024)
		c.from = c.unsettled.Table.Range(c.name+c.index, c.from, c.to, c.unsettled.Folded, c.fetch, func(at vclock.Place, record []byte) {
			if p := c.decodePiece(at, record); p != nil {
				c.ahead = append(c.ahead, p)
			}
		})
	}
	return c.ahead[0]
}

// next returns the next piece, or nil, and goes past it.
func (c *pieces) next() *piece {
	p := c.peek()
	if p != nil {
		c.ahead = c.ahead[1:]
	}
	return p
}

// decodePiece returns nil for the empty record that an event leaves when it is dropped.
func (r *reading) decodePiece(at vclock.Place, record []byte) *piece {
	if len(record) == 0 {
		return nil
	}
	data := codec.NewReader(record)
	p := &piece{tally: readTally(data), at: at, stranded: data.Bool(), values: int(data.Uint()), size: len(record)}
	if len(p.aggregates) != len(r.rule.Aggregates) {
		data.Fail()
	}
	r.check(data)
	if r.err != nil {
		return nil
	}
	return p
}

func (r *reading) check(data *codec.Reader) {
	if err := data.Close(); err != nil {
		r.err = cmp.Or(r.err, fmt.Errorf("read unsettled windows: %w", err))
	}
}

func (r *reading) valuesOf(p *piece) []string {
	if p.values == 0 {
		return nil
	}
	data := codec.NewReader(r.unsettled.Table.Get(r.name+valuesIndex, task.AppendTime(slices.Clip(r.key), p.Start), p.at))
	values := data.Texts()
	r.check(data)
	return values
}

// reachBack returns the earliest start of the pieces and settled sessions that cover a time, or else that time.
func (r *reading) reachBack(at windowing.Time) windowing.Time {
	start := at
	r.table.scanKey(r.key, at, func(_ windowing.Time, w *window) bool {
		if w.frozen == nil {
			start = start.Min(w.Start)
		}
		return w.frozen != nil
	})
	look := func(c *pieces) {
		for p := c.next(); p != nil; p = c.next() {
			if at.Before(p.End) {
				start = start.Min(p.Start)
				return
			}
		}
	}
	look(r.piecesIn(windowing.Span{Start: at.Add(-2 * r.rule.Shape.Gap), End: at}))
	long := &pieces{reading: r, index: longIndex, from: longKey(r.key, 0, at), to: store.PrefixEnd(append(slices.Clip(r.key), maxLevel))}
	if long.peek() == nil {
		return start
	}
	for level := byte(1); level <= maxLevel; level++ {
		back := windowing.TimeOf(time.Unix(at.Std().Unix()-1<<(3*level), 0))
		look(&pieces{reading: r, index: longIndex, from: longKey(r.key, level, back), to: longKey(r.key, level, at)})
	}
	return start
}

// gathered is the sum of the pieces in one result.
type gathered struct {
	tally
	values int
	// latest has the place of each latest value, since settled order decides a tie.
	latest []vclock.Place
}

func (g *gathered) absorb(p *piece) {
	g.events += p.events
	g.values += p.values
	for i := range g.aggregates {
		a, b := &g.aggregates[i], &p.aggregates[i]
		if a.Func == windowing.Last {
			_, has := a.Result()
			_, gives := b.Result()
			if !gives || has && cmp.Or(b.At().Compare(a.At()), p.at.Compare(g.latest[i])) < 0 {
				continue
			}
			g.latest[i] = p.at
		}
		a.Merge(b)
	}
}
