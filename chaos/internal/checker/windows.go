package checker

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"replicator/internal/base/wire"
)

type windowID struct {
	rule, key  string
	start, end int64
}

func (w windowID) String() string {
	return fmt.Sprintf("window %s of %s from %s to %s", w.rule, w.key, stampText(w.start), stampText(w.end))
}

func idOf(rule string, r wire.WindowResult) windowID {
	return windowID{rule, strings.Join(r.Key, "/"), r.Start.UnixNano(), r.End.UnixNano()}
}

type revision = uint64

type closedID struct {
	windowID
	revision revision
}

func valuesOf(r wire.WindowResult) string {
	v := gjson.GetManyBytes(r.Values, "n", "total")
	return fmt.Sprintf("%s events and a total of %s", v[0].Str, v[1].Str)
}

// Windows records results of a rule that were read at any time. A closed one may
// change only under a new revision number.
func (c *Checker) Windows(region, rule string, results []wire.WindowResult) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range results {
		if r.Settled && r.State != wire.WindowOpen {
			c.noteClosed(region, rule, r)
		}
	}
}

func (c *Checker) noteClosed(where, rule string, r wire.WindowResult) {
	id, values := closedID{idOf(rule, r), r.Revision}, valuesOf(r)
	c.found.checked(Final, 1)
	if before, ok := c.results.closed[id]; !ok {
		c.results.closed[id] = values
		c.results.closedOrder = append(c.results.closedOrder, id)
	} else if before != values {
		c.found.add(Final, "revision %d of %s has %s in %s, and had %s", r.Revision, id.windowID, values, where, before)
	}
}

// learnWindow takes in the next event of a window's stream.
func (c *Checker) learnWindow(rule string, e gjson.Result) {
	var r wire.WindowResult
	if err := json.Unmarshal([]byte(e.Get("data").Raw), &r); err != nil {
		c.found.add(Final, "an event of window.%s holds no result: %v", rule, err)
		return
	}
	c.noteClosed("its stream", rule, r)
	id, next := idOf(rule, r), revision(0)
	if last, ok := c.results.emitted[id]; ok {
		next = last + 1
	}
	// A session that grew or merged goes on from the numbers of those that it replaces.
	if r.Revision != next && (next > 0 || !e.Get("data.replaces").Exists()) {
		c.found.add(Final, "%s was emitted as revision %d, where %d was due", id, r.Revision, next)
	}
	c.results.emitted[id], c.results.partial[id] = r.Revision, len(r.Missing) > 0
	if r.Revision == 0 {
		c.results.first[id] = gjson.GetBytes(r.Values, "n").Int()
	}
}

type total struct {
	// punctual counts those that no watermark of their own region can have passed.
	count, punctual int64
	thousandths     big.Int
}

// totals adds up a rule's distinct events, apart from those in sys.late.
func (c *Checker) totals(out *report, w Window) map[windowID]*total {
	type point struct{ at, amount int64 }
	totals, sessions, late := map[windowID]*total{}, map[string][]point{}, cmp.Or(c.results.late[w.Name], &set{})
	var amount big.Int
	add := func(id windowID, thousandths int64) *total {
		t := totals[id]
		if t == nil {
			t = &total{}
			totals[id] = t
		}
		t.count++
		t.thousandths.Add(&t.thousandths, amount.SetInt64(thousandths))
		return t
	}
	for _, n := range c.counted(w.Stream) {
		if late.has(n) {
			c.judgeLate(out, w, n)
			continue
		}
		f := c.cfg.Catalog.Fact(n)
		at, size, slide := f.Time.UnixNano(), int64(w.Size), int64(w.Slide)
		if w.Gap > 0 {
			sessions[f.Subject] = append(sessions[f.Subject], point{at, f.Thousandths})
			continue
		}
		for start := at - (at%slide+slide)%slide; start+size > at; start -= slide {
			t := add(windowID{w.Name, f.Subject, start, start + size}, f.Thousandths)
			if !c.mayHaveTwin(n) && c.events[n].stamp-int64(w.OutOfOrder) < start+size {
				t.punctual++
			}
		}
	}
	for key, points := range sessions {
		slices.SortFunc(points, func(a, b point) int { return cmp.Compare(a.at, b.at) })
		for len(points) > 0 {
			k := 1
			for k < len(points) && points[k].at-points[k-1].at < int64(w.Gap) {
				k++
			}
			for _, p := range points[:k] {
				add(windowID{w.Name, key, points[0].at, points[k-1].at + int64(w.Gap)}, p.amount)
			}
			points = points[k:]
		}
	}
	return totals
}

// judgeLate asks whether the window of an event in sys.late can have been sealed.
// A watermark never passes log time, which is the stamp of the event when it is folded.
func (c *Checker) judgeLate(out *report, w Window, n uint32) {
	if w.Lateness == 0 {
		out.add(Once, "%s went to sys.late, though window %s has no lateness", c.describe(n), w.Name)
		return
	}
	if c.results.overtaken.has(n) {
		out.add(Once, "%s went to sys.late of window %s, though it was only late to settle", c.describe(n), w.Name)
	}
	at, size := c.cfg.Catalog.Fact(n).Time.UnixNano(), int64(w.Size)
	sealed := at - (at%size+size)%size + size + int64(w.Lateness)
	if !c.events[n].is(mayMove) && !slices.ContainsFunc(c.places(nil, n), func(p place) bool { return p.stamp >= sealed }) {
		out.add(Once, "%s went to sys.late with the stamp %s, though window %s takes it until %s", c.describe(n), stampText(c.events[n].stamp), w.Name, stampText(sealed))
	}
}

func (c *Checker) judgeWindow(out *report, w Window, members []*region) {
	totals := c.totals(out, w)
	ids := slices.SortedFunc(maps.Keys(totals), func(a, b windowID) int {
		return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.start, b.start))
	})
	c.judgeWaiting(out, w, ids, totals)
	for i, r := range members {
		results := map[windowID]wire.WindowResult{}
		for _, result := range r.state.Windows[w.Name] {
			id := idOf(w.Name, result)
			if _, twice := results[id]; twice || totals[id] == nil {
				out.add(Once, "%s has %s with %s, for which there are no events", r.name, id, valuesOf(result))
			}
			results[id] = result
		}
		out.checked(Once, len(ids))
		for _, id := range ids {
			want, got := totals[id], gjson.GetManyBytes(results[id].Values, "n", "total")
			sum := new(big.Rat).SetFrac(&want.thousandths, big.NewInt(1000))
			if have, ok := new(big.Rat).SetString(got[1].Str); !ok || have.Cmp(sum) != 0 || got[0].Int() != want.count {
				out.add(Once, "%s has %q events and a total of %q in %s, but its distinct events are %d and add up to %s", r.name, got[0].Str, got[1].Str, id, want.count, sum.FloatString(3))
			}
		}
		for _, id := range c.results.closedOrder {
			// A late event may replace a session with a longer one.
			if now, ok := results[id.windowID]; id.rule == w.Name && (ok || w.Gap == 0) && (!ok || now.State == wire.WindowOpen || now.Revision < id.revision) {
				out.add(Final, "revision %d of %s was read as closed, and in the end %s has withdrawn it", id.revision, id.windowID, r.name)
			}
		}
		if i == 0 {
			c.judgeEmitted(out, w, r)
			continue
		}
		// Whether it is sealed depends on the moment of the read.
		if a, b, differ := firstDifference(members[0].state.Windows[w.Name], r.state.Windows[w.Name], func(r wire.WindowResult) string {
			return fmt.Sprintf("revision %d of %s with %s", r.Revision, idOf(w.Name, r), r.Values)
		}); differ {
			out.add(Convergent, "%s has %s, where %s has %s", members[0].name, a, r.name, b)
		}
	}
}

// judgeWaiting requires a window that waits for all members to close with every punctual event in it.
func (c *Checker) judgeWaiting(out *report, w Window, ids []windowID, totals map[windowID]*total) {
	if w.Present || c.cfg.Views && !c.cfg.Leases {
		return
	}
	for _, id := range ids {
		if first, closed := c.results.first[id]; closed && first < totals[id].punctual {
			out.add(Final, "%s closed with %d events, though %d were published in time", id, first, totals[id].punctual)
		}
	}
}

// judgeEmitted requires the window's stream, once read to its end, to have given each closed result.
func (c *Checker) judgeEmitted(out *report, w Window, r *region) {
	if len(c.finals(c.stream("window."+w.Name))) == 0 {
		return
	}
	for _, result := range r.state.Windows[w.Name] {
		id := idOf(w.Name, result)
		if last, ok := c.results.emitted[id]; result.State != wire.WindowOpen && (!ok || last != result.Revision) {
			out.add(Loud, "%s has revision %d of %s, and its stream does not end with that", r.name, result.Revision, id)
		}
		if c.results.partial[id] || len(result.Missing) > 0 {
			out.add(Loud, "every member is back, and %s still says that one is missing", id)
		}
	}
}
