package checker

import (
	"slices"

	"replicator/internal/base/wire"
)

// Order is the workers' record of one instance of a saga.
type Order struct {
	Saga, ID string
	// InEffect names each step as often as it was done and not undone.
	InEffect []string
	// Commands has the ids of those that a worker has acted on.
	Commands []string
	// Claimed has each value that a command of the claimed step has carried.
	Claimed []string
	// Revised has, by step, the number of a success that followed a failure of the same command.
	Revised map[string]uint32
}

// Ledger records what the workers have done, in place of any earlier ledger.
func (c *Checker) Ledger(orders []Order) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ledger = orders
}

// strayed reports whether a worker has acted on a decision that was stranded, of which
// the heir knows nothing. Unless a disk was lost, sys.rejected must report that decision.
func (c *Checker) strayed(o Order) bool {
	return slices.ContainsFunc(o.Commands, func(id string) bool {
		return !c.results.decided[id] && (c.destroyed || c.results.stranded[id])
	})
}

// untold reports whether a worker took back a failure in an answer that no region has, as when its region
// was lost first. The saga must then go by the failure.
func (c *Checker) untold(o Order, step string) bool {
	n, revised := o.Revised[step]
	return revised && !slices.ContainsFunc(c.streams, func(s *stream) bool { return slices.Contains(s.order, n) })
}

// judgeSaga requires each order to be fully done, fully undone, or stuck with an alarm.
func (c *Checker) judgeSaga(out *report, s Saga, members []*region) {
	var ids []string
	for _, n := range c.counted(s.Stream) {
		if f := c.cfg.Catalog.Fact(n); f.Type == s.Start {
			ids = append(ids, f.Subject)
		}
	}
	effects, strayed, owed := map[string][]string{}, map[string]bool{}, map[string]bool{}
	for _, o := range c.ledger {
		if o.Saga != s.Name {
			continue
		}
		effects[o.ID] = slices.Sorted(slices.Values(o.InEffect))
		strayed[o.ID] = c.strayed(o)
		owed[o.ID] = slices.ContainsFunc(o.InEffect, func(step string) bool { return !c.untold(o, step) && !c.mayStay(s, o.ID, step) })
		if len(o.InEffect) > 0 && !strayed[o.ID] {
			ids = append(ids, o.ID)
		}
	}
	slices.Sort(ids)
	ids = slices.Compact(ids)
	all, first := slices.Sorted(slices.Values(s.Steps)), map[string]string{}
	for i, r := range members {
		states := map[string]string{}
		for _, instance := range r.state.Sagas {
			if instance.Saga == s.Name {
				states[instance.ID] = instance.State
			}
		}
		if i == 0 {
			first = states
		}
		if s.Claim != nil {
			c.judgeClaims(out, s, r)
		}
		alarmed := slices.ContainsFunc(r.state.Status.Alarms, func(a wire.Alarm) bool { return a.Code == "saga-stuck" })
		out.checked(Once, len(ids))
		for _, id := range ids {
			state, done := states[id], effects[id]
			if state != first[id] {
				out.add(Convergent, "saga %s %s is %q in %s, and %q in %s", s.Name, id, first[id], members[0].name, state, r.name)
			}
			switch state {
			case "completed", "compensated":
				if !strayed[id] && (state == "completed" && !slices.Equal(done, all) || state == "compensated" && owed[id]) {
					out.add(Once, "saga %s %s is %s in %s, but of the steps %v the workers have %v in effect", s.Name, id, state, r.name, s.Steps, done)
				}
			case "stuck":
				out.checked(Loud, 1)
				if !alarmed {
					out.add(Loud, "saga %s %s is stuck, and %s raises no alarm", s.Name, id, r.name)
				}
			case "":
				out.add(Loud, "saga %s %s was started, with %v in effect, and %s does not know it", s.Name, id, done, r.name)
			default:
				out.add(Loud, "saga %s %s is still %s in %s after the mesh came to rest", s.Name, id, state, r.name)
			}
		}
	}
}
