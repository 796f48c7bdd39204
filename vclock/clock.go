package vclock

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Origin is a writer that numbers its events.
type Origin struct {
	// Region is the writer's name.
	Region string
	// Incarnation must change whenever the writer loses its data and counts
	// from 1 again, so that its new numbers cannot be taken for its old ones.
	Incarnation uint64
}

// Compare orders origins by region, then by incarnation.
func (o Origin) Compare(p Origin) int {
	return cmp.Or(strings.Compare(o.Region, p.Region), cmp.Compare(o.Incarnation, p.Incarnation))
}

func (o Origin) String() string { return fmt.Sprintf("%s/%016x", o.Region, o.Incarnation) }

// Dot names one event by its origin and its number there. Numbers start at 1.
type Dot struct {
	Origin Origin
	Seq    uint64
}

// Clock holds the last number seen of each origin, sorted by origin, with no
// zero entries. Its zero value has seen nothing, and With and Merge build the
// others. They never change a Clock, so it can be shared.
type Clock []Dot

// Get returns the last number of an origin, or 0.
func (c Clock) Get(o Origin) uint64 {
	for _, d := range c {
		if d.Origin == o {
			return d.Seq
		}
	}
	return 0
}

// Next returns the dot of an origin's next event. With adds it to the clock.
func (c Clock) Next(o Origin) Dot { return Dot{o, c.Get(o) + 1} }

// Has reports whether c covers the event d.
func (c Clock) Has(d Dot) bool { return c.Get(d.Origin) >= d.Seq }

// Covers reports whether c covers every event that other does.
func (c Clock) Covers(other Clock) bool {
	for _, d := range other {
		if !c.Has(d) {
			return false
		}
	}
	return true
}

// With returns the least clock that covers both c and d.
func (c Clock) With(d Dot) Clock {
	if c.Has(d) {
		return c
	}
	i, found := slices.BinarySearchFunc(c, d.Origin, func(e Dot, o Origin) int { return e.Origin.Compare(o) })
	if !found {
		return slices.Concat(c[:i], Clock{d}, c[i:])
	}
	c = slices.Clone(c)
	c[i] = d
	return c
}

// Merge returns the least clock that covers both c and other.
func (c Clock) Merge(other Clock) Clock {
	for _, d := range other {
		c = c.With(d)
	}
	return c
}

// Meet returns the greatest clock that both c and other cover.
func (c Clock) Meet(other Clock) Clock {
	var out Clock
	for _, d := range c {
		if seq := min(d.Seq, other.Get(d.Origin)); seq > 0 {
			out = append(out, Dot{d.Origin, seq})
		}
	}
	return out
}
