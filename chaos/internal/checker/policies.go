package checker

import (
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"replicator/internal/base/wire"
	"replicator/vclock"
)

// Stored is a write to a keyed stream, or a decision on one of its conflicts, as a region accepted it.
type Stored struct {
	// ID is the event's id, or that of the event which a decision chose.
	ID    string
	Place vclock.Place
	// Knew is what the region held. No feed tells that.
	Knew     vclock.Clock
	Decision *Decision
}

// Decision is a person's choice among the writes that they had seen. Equal ones have one Name.
type Decision struct {
	Name string
	Seen []vclock.Dot
}

type keyID struct{ stream, key string }

// Stored records a write. A caller that records every one has each key judged against a model of its policy.
func (c *Checker) Stored(s Stored) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// A disk that is put back to a copy shows its writes again.
	again := func(earlier Stored) bool { return earlier.Place == s.Place }
	if n, ok := c.cfg.Catalog.Number(s.ID); ok && !slices.ContainsFunc(c.stored[n], again) {
		c.stored[n] = append(c.stored[n], s)
	}
}

// noteSettled keeps the place of the copy that counts, for the streams that have a model.
func (c *Checker) noteSettled(stream string, d delivery) {
	isKeyed := slices.ContainsFunc(c.cfg.Keyed, func(k Keyed) bool { return k.Stream == stream })
	if isKeyed || slices.ContainsFunc(c.cfg.Joins, func(j Join) bool { return j.Stream == stream }) {
		c.settledAt[d.n] = d.place
	}
}

// learnReport takes in the next event of sys.conflicts.
func (c *Checker) learnReport(e gjson.Result) {
	if len(c.stored) == 0 {
		return
	}
	texts := func(path string) (all []string) {
		for _, one := range e.Get(path).Array() {
			all = append(all, one.Str)
		}
		return all
	}
	text := openText(texts("data.events.#.id"))
	if e.Get("data.loser").Exists() {
		text = lossText(e.Get("data.loser.id").Str, e.Get("data.winner.id").Str, e.Get("data.reason").Str, texts("data.fields"))
	}
	key := keyID{e.Get("data.stream").Str, e.Get("data.key").Str}
	c.results.reports[key] = append(c.results.reports[key], text)
}

// writesOf returns the settled write of event n, and the decisions that chose it.
func (c *Checker) writesOf(n uint32) (writes []*write, found bool) {
	var copies []vclock.Dot
	for _, s := range c.stored[n] {
		if s.Decision == nil {
			copies = append(copies, s.Place.Dot)
		}
	}
	at := c.settledAt[n]
	for _, s := range c.stored[n] {
		w := &write{Stored: s, kind: c.cfg.Catalog.Fact(n).Type, copies: copies, data: fieldsOf(gjson.GetBytes(c.cfg.Catalog.AppendEvent(nil, n), "data"))}
		if s.Decision != nil {
			w.copies = []vclock.Dot{s.Place.Dot}
			writes = append(writes, w)
		} else if s.Place.Origin.Region == c.cfg.Regions[at.origin] && s.Place.Seq == at.seq && int64(s.Place.Stamp) == at.stamp {
			writes, found = append(writes, w), true
		}
	}
	return writes, found
}

// model plays a key's writes. It stops at one that may have been published again, at a decision
// that may have been lost, and at one that repeats another.
func (c *Checker) model(k Keyed, numbers []uint32) (r *register, whole bool) {
	r = &register{Keyed: k}
	var writes []*write
	for _, n := range numbers {
		more, found := c.writesOf(n)
		if !found {
			return r, false
		}
		writes = append(writes, more...)
	}
	// No feed shows where a decision stands among writes that may be late.
	if slices.ContainsFunc(writes, func(w *write) bool { return w.Decision != nil }) {
		if c.cfg.Views {
			return r, false
		}
		slices.SortFunc(writes, func(a, b *write) int { return a.Place.Compare(b.Place) })
	}
	decided := map[string]bool{}
	for _, w := range writes {
		n, _ := c.cfg.Catalog.Number(w.ID)
		if c.events[n].is(mayMove) || w.Decision != nil && (c.losses > 0 || decided[w.Decision.Name]) {
			return r, false
		}
		if w.Decision != nil {
			decided[w.Decision.Name] = true
		}
		r.apply(w)
	}
	return r, true
}

// judgePolicy compares each key's reports and final value with the model's.
func (c *Checker) judgePolicy(out *report, k Keyed, writes map[string][]uint32, at *region) {
	if len(c.finals(c.stream("sys.conflicts"))) == 0 {
		return
	}
	for _, key := range slices.Sorted(maps.Keys(writes)) {
		model, whole := c.model(k, writes[key])
		reports := c.results.reports[keyID{k.Stream, key}]
		if !whole {
			reports = reports[:min(len(reports), len(model.reports))]
		}
		out.checked(Convergent, len(model.reports))
		if got, want, differ := firstDifference(reports, model.reports, func(s string) string { return s }); differ {
			out.add(Convergent, "of key %s of %s, sys.conflicts says %q where the policy says %q", key, k.Stream, got, want)
		}
		if got := finalValue(at.state.Keys[k.Stream], key); whole && got != model.value() {
			out.add(Convergent, "key %s of %s in %s has %s, and the policy gives %s", key, k.Stream, at.name, got, model.value())
		}
	}
}

func finalValue(keys []wire.Key, name string) string {
	i := slices.IndexFunc(keys, func(k wire.Key) bool { return k.Key == name })
	if i < 0 {
		return "nothing"
	}
	var siblings []string
	for _, s := range keys[i].Siblings {
		siblings = append(siblings, gjson.GetBytes(s, "id").Str)
	}
	return valueText(gjson.GetBytes(keys[i].Event, "id").Str, fieldsOf(gjson.ParseBytes(keys[i].Value)), siblings)
}
