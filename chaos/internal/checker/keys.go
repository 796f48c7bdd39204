package checker

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"replicator/internal/base/wire"
)

// Key records a key that was read at any time. If it is settled and nobody is missing, no conflict may overturn it.
func (c *Checker) Key(region, stream string, key wire.Key) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if n, ok := c.writeOf(stream, key); !ok {
		c.found.add(Durable, "key %s of %s in %s holds a write that nobody sent to it: %s", key.Key, stream, region, excerpt(key.Event))
	} else if key.Settled && len(key.Missing) == 0 {
		c.found.checked(Final, 1)
		c.results.settledKeys.add(n)
	}
}

func (c *Checker) writeOf(stream string, key wire.Key) (uint32, bool) {
	n, ok := c.number(string(key.Event))
	return n, ok && c.streams[c.events[n].stream].name == stream && c.cfg.Catalog.Fact(n).Subject == key.Key
}

// keyed returns the rule of the stream of event n.
func (c *Checker) keyed(n uint32) Keyed {
	for _, k := range c.cfg.Keyed {
		if k.Stream == c.streams[c.events[n].stream].name {
			return k
		}
	}
	for _, s := range c.cfg.Sagas {
		if s.Claim != nil && s.Stream == c.streams[c.events[n].stream].name {
			return Keyed{Stream: s.Stream, Policy: s.Claim.Policy}
		}
	}
	return Keyed{}
}

// picksOne reports whether a key's value is always one whole write.
func (k Keyed) picksOne() bool { return k.Policy != "fields" && k.Policy != "manual" }

func (c *Checker) judgeKeys(out *report, k Keyed, members []*region) {
	writes := map[string][]uint32{}
	for _, n := range c.counted(k.Stream) {
		key := c.cfg.Catalog.Fact(n).Subject
		writes[key] = append(writes[key], n)
	}
	for _, n := range c.counted(k.Stream) {
		f, lost := c.cfg.Catalog.Fact(n), c.results.losers.has(n)
		// A stranded write can beat any settled value but a terminal one.
		if lost && k.picksOne() && c.results.settledKeys.has(n) && (f.Type == k.Terminal || !c.anyMayMove(writes[f.Subject])) {
			out.add(Final, "%s was read as the settled value of %s, and then lost a conflict", c.describe(n), f.Subject)
		}
		if due := lost && f.Type == k.Compensated; due != c.results.compensated.has(n) {
			out.add(Once, "%s, of type %s: lost a conflict: %t, but compensated: %t", c.describe(n), f.Type, lost, !due)
		}
	}
	c.judgePolicy(out, k, writes, members[0])
	subjects := slices.Sorted(maps.Keys(writes))
	for _, r := range members {
		keys := map[string]wire.Key{}
		for _, key := range r.state.Keys[k.Stream] {
			keys[key.Key] = key
			if writes[key.Key] == nil {
				out.add(Convergent, "%s has key %s of %s, which nobody wrote", r.name, key.Key, k.Stream)
			}
		}
		out.checked(Convergent, len(subjects))
		for _, subject := range subjects {
			key, present := keys[subject]
			if promise, flaw := c.judgeKey(k, writes[subject], key, present); flaw != "" {
				out.add(promise, "in the end, key %s of %s in %s %s", subject, k.Stream, r.name, flaw)
			}
		}
		if a, b, differ := firstDifference(members[0].state.Keys[k.Stream], r.state.Keys[k.Stream], func(k wire.Key) string {
			return fmt.Sprintf("key %s = %s (tag %s, event %s, siblings %s)", k.Key, k.Value, k.ETag, k.Event, k.Siblings)
		}); differ {
			out.add(Convergent, "in %s, %s has %s, where %s has %s", k.Stream, members[0].name, a, r.name, b)
		}
	}
}

func (c *Checker) anyMayMove(events []uint32) bool {
	return slices.ContainsFunc(events, func(n uint32) bool { return c.events[n].is(mayMove) })
}

// judgeKey checks a key's final value against its writes, which are in settled order.
func (c *Checker) judgeKey(k Keyed, writes []uint32, key wire.Key, present bool) (Promise, string) {
	deletes := func(n uint32) bool { return c.cfg.Catalog.Fact(n).Type == k.Delete }
	// A write that was published again is not judged by its new stamp.
	ordered := k.Terminal == "" && !c.anyMayMove(writes)
	latestWins, last := ordered && k.Policy == "last-writer-wins", writes[len(writes)-1]
	for _, n := range writes {
		if c.cfg.Views && c.settledAt[n].stamp >= c.settledAt[last].stamp {
			last = n
		}
		// A write that knew a late twin replaces the copy that counts, though that has the later stamp.
		latestWins = latestWins && (!c.cfg.Views || !c.mayHaveTwin(n))
	}
	if !present {
		if !slices.ContainsFunc(writes, deletes) || latestWins && !deletes(last) {
			return Convergent, "is absent, though it was written and not deleted"
		}
		return "", ""
	}
	n, ok := c.writeOf(k.Stream, key)
	at := slices.Index(writes, n)
	if !ok || at < 0 {
		return Convergent, "holds an event that is none of its writes: " + excerpt(key.Event)
	}
	if !k.picksOne() {
		return "", ""
	}
	if sent := c.cfg.Catalog.AppendEvent(nil, n); deletes(n) || gjson.GetBytes(sent, "data").Raw != string(key.Value) {
		return Convergent, fmt.Sprintf("has the value %s, which is not what %s set", key.Value, c.describe(n))
	}
	for _, later := range writes[at+1:] {
		if c.results.settledKeys.has(later) {
			return Final, fmt.Sprintf("has gone back to %s from %s, which was read as settled", c.describe(n), c.describe(later))
		}
		if ordered && !c.mayHaveTwin(later) {
			if origin := c.regions[c.events[later].origin]; origin.held[n] != 0 && origin.held[n] <= origin.sent[later] {
				return Causal, fmt.Sprintf("holds %s, though %s was written in knowledge of it", c.describe(n), c.describe(later))
			}
		}
	}
	if latestWins && n != last {
		return Convergent, fmt.Sprintf("holds %s, though the last writer is %s", c.describe(n), c.describe(last))
	}
	return "", ""
}
