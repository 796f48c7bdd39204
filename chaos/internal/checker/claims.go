package checker

import (
	"math/bits"
	"slices"

	"github.com/tidwall/gjson"

	"replicator/internal/base/wire"
)

// Claim describes the step of a saga that claims the order's key.
type Claim struct {
	Step string
	// Type is that of the claim, and Abort that of a cancellation.
	Type, Abort string
	// Policy is that of the orders' keys.
	Policy string
	// Final is set if the step has no compensation.
	Final bool
}

// course is what a saga's own stream has said of one instance.
type course struct {
	// drivers has a bit for each region that has decided.
	drivers      uint64
	stuck        bool
	abortIgnored bool
}

func (c *Checker) learnCourse(raw []byte, origin int) {
	e := gjson.GetManyBytes(raw, "subject", "type")
	so := c.results.courses[e[0].Str]
	switch e[1].Str {
	case "saga.stuck":
		so.stuck = true
	case "saga.abort_ignored":
		so.abortIgnored = true
	case "saga.retried":
	default:
		so.drivers |= 1 << origin
	}
	c.results.courses[e[0].Str] = so
}

// mayStay reports whether a step may stay in effect in an order that was undone: it has no
// compensation, and a person was told, or a second driver undid the order without knowing of it.
func (c *Checker) mayStay(s Saga, id, step string) bool {
	so := c.results.courses[id]
	return s.Claim != nil && s.Claim.Final && s.Claim.Step == step && (so.stuck || bits.OnesCount64(so.drivers) > 1)
}

// judgeClaims requires that an order was shipped only if its key has settled on the claim, with the
// value that the worker was given, and that a cancellation which could not stop an order was reported.
func (c *Checker) judgeClaims(out *report, s Saga, r *region) {
	keys := map[string]wire.Key{}
	for _, k := range r.state.Keys[s.Stream] {
		keys[k.Key] = k
	}
	for _, o := range c.ledger {
		if c.gaveUp && c.strayed(o) {
			continue
		}
		for _, current := range o.Claimed {
			out.checked(Once, 1)
			key := keys[o.ID]
			if kind := gjson.GetBytes(key.Event, "type").Str; kind != s.Claim.Type {
				out.add(Once, "order %s was sent for shipping, and its key has settled as %q in %s", o.ID, kind, r.name)
			} else if current != string(key.Value) {
				out.add(Once, "order %s was sent for shipping as %s, and its key is %s in %s", o.ID, excerpt([]byte(current)), excerpt(key.Value), r.name)
			}
		}
	}
	// An instance that has expired, or a report that was void, leaves nothing to tell.
	if c.cfg.Retention > 0 || c.losses > 0 {
		return
	}
	for _, n := range c.counted(s.Stream) {
		f := c.cfg.Catalog.Fact(n)
		completed := func(in wire.Saga) bool { return in.ID == f.Subject && in.State == "completed" }
		if f.Type == s.Claim.Abort && slices.ContainsFunc(r.state.Sagas, completed) {
			out.checked(Loud, 1)
			if !c.results.courses[f.Subject].abortIgnored {
				out.add(Loud, "order %s was cancelled and has completed in %s, and nothing says so", f.Subject, r.name)
			}
		}
	}
}
