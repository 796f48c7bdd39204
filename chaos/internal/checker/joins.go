package checker

import (
	"slices"
	"time"

	"github.com/tidwall/gjson"
)

// Join is a rule without a lateness, whose sides are two types of one stream, keyed by subject.
type Join struct {
	Name, Stream, Left, Right string
	Within                    time.Duration
}

// joined is what a join's stream has said so far.
type joined struct {
	pairs   map[[2]uint32]bool
	matched set
	// unmatched has the id of each report that no match has replaced, by event.
	unmatched map[uint32]string
}

func (c *Checker) pairs(j Join, left, right uint32) bool {
	l, r := c.cfg.Catalog.Fact(left), c.cfg.Catalog.Fact(right)
	return l.Type == j.Left && r.Type == j.Right && l.Subject == r.Subject && !r.Time.Before(l.Time) && r.Time.Sub(l.Time) <= j.Within
}

func (c *Checker) joined(j Join) *joined {
	if c.results.joins[j.Name] == nil {
		c.results.joins[j.Name] = &joined{pairs: map[[2]uint32]bool{}, unmatched: map[uint32]string{}}
	}
	return c.results.joins[j.Name]
}

// learnJoin takes in the next event of a join's stream.
func (c *Checker) learnJoin(j Join, e gjson.Result) {
	left, hasLeft := c.number(e.Get("data.left").Raw)
	right, hasRight := c.number(e.Get("data.right").Raw)
	c.found.checked(Once, 1)
	switch matched := e.Get("type").Str == "join.matched"; {
	case matched && hasLeft && hasRight && c.pairs(j, left, right):
		c.learnMatch(j, [2]uint32{left, right}, e)
	case !matched && hasLeft && !hasRight:
		c.learnUnmatched(j, left, j.Within, e)
	case !matched && hasRight && !hasLeft:
		c.learnUnmatched(j, right, 0, e)
	default:
		c.found.add(Once, "join %s gave an event that its rule does not call for: %s", j.Name, excerpt([]byte(e.Get("data").Raw)))
	}
}

func (c *Checker) learnMatch(j Join, pair [2]uint32, e gjson.Result) {
	so := c.joined(j)
	if so.pairs[pair] {
		c.found.add(Once, "join %s matched %s with %s twice", j.Name, c.describe(pair[0]), c.describe(pair[1]))
	}
	so.pairs[pair] = true
	var due, named []string
	for _, n := range pair {
		if id, stands := so.unmatched[n]; stands {
			due = append(due, id)
		}
		delete(so.unmatched, n)
		so.matched.add(n)
	}
	for _, id := range e.Get("data.replaces").Array() {
		named = append(named, id.Str)
	}
	if !slices.Equal(due, named) {
		c.found.add(Once, "the match of %s with %s replaces %v, where %v stood", c.describe(pair[0]), c.describe(pair[1]), named, due)
	}
}

// learnUnmatched relies on a watermark never passing log time, which is the report's time.
func (c *Checker) learnUnmatched(j Join, n uint32, waits time.Duration, e gjson.Result) {
	so := c.joined(j)
	if _, twice := so.unmatched[n]; twice || so.matched.has(n) {
		c.found.add(Once, "join %s reported %s as unmatched, though it had matched or reported it", j.Name, c.describe(n))
	}
	if at := e.Get("time").Time(); at.Before(c.cfg.Catalog.Fact(n).Time.Add(waits)) {
		c.found.add(Once, "join %s reported %s as unmatched at %s, while a partner was still due", j.Name, c.describe(n), timeText(at))
	}
	so.unmatched[n] = e.Get("id").Str
}

// judgeJoin tries every two events of a key, once the join's stream has been read to its end.
func (c *Checker) judgeJoin(out *report, j Join) {
	if len(c.finals(c.stream("join."+j.Name))) == 0 {
		return
	}
	so, earlier := c.joined(j), map[string][]uint32{}
	for _, n := range c.counted(j.Stream) {
		out.checked(Once, 1)
		if _, reported := so.unmatched[n]; !reported && !so.matched.has(n) {
			out.add(Once, "join %s neither matched nor reported %s", j.Name, c.describe(n))
		}
		key := c.cfg.Catalog.Fact(n).Subject
		for _, partner := range earlier[key] {
			age := time.Duration(c.settledAt[n].stamp - c.settledAt[partner].stamp)
			// Without leases, retention runs on until an absent member is suspended.
			kept := c.cfg.Retention == 0 || age <= c.cfg.Retention && (!c.cfg.Views || c.cfg.Leases)
			for _, pair := range [][2]uint32{{partner, n}, {n, partner}} {
				if kept && !so.pairs[pair] && c.pairs(j, pair[0], pair[1]) {
					out.add(Once, "join %s never matched %s with %s", j.Name, c.describe(pair[0]), c.describe(pair[1]))
				}
			}
		}
		earlier[key] = append(earlier[key], n)
	}
}
