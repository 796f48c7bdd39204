package workload

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"replicator/chaos/internal/checker"
)

// workers is the record that the workers of all regions share.
type workers struct {
	// handled has the answer to each command, by id, so that a repeat gets the same.
	handled map[string][]uint32
	answers map[uint32]answer
	// effects has what was done, by the command's key.
	effects map[string]effect
	// commands has the ids of those that were handled, by order.
	commands map[string][]string
	// claimed has each data.current that a command has had, by order.
	claimed map[string][]string
	// revised has the successes that took back a failure, by order and step.
	revised map[string]map[string]uint32
}

type answer struct{ kind, subject, cause string }

type effect struct {
	order, step     string
	done, cancelled bool
}

func newWorkers() workers {
	return workers{
		handled: map[string][]uint32{}, answers: map[uint32]answer{}, effects: map[string]effect{},
		commands: map[string][]string{}, claimed: map[string][]string{}, revised: map[string]map[string]uint32{},
	}
}

// CommandStreams names the streams that carry the saga's commands. Each region
// needs a worker for each, which reads it in live order with scope=home.
func (w *Workload) CommandStreams() (names []string) {
	for _, s := range w.steps {
		names = append(names, s.stream)
	}
	return names
}

// Handle acts on an event that a worker in a region has read, and returns the
// answer to publish. There is none if the event is no command, or if the worker
// stays silent. Commands may come twice and in any order, and an answer may be lost.
func (w *Workload) Handle(region string, event []byte, now time.Time) (checker.Publish, bool) {
	e := gjson.GetManyBytes(event, "id", "type", "subject", "data.key", "data.command_key", "data.current")
	id, kind, order, key := e[0].Str, e[1].Str, e[2].Str, e[3].Str
	for _, s := range w.steps {
		if kind != s.command && kind != s.compensation {
			continue
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		numbers, repeated := w.workers.handled[id]
		if kind == shipping.command && !slices.Contains(w.workers.claimed[order], e[5].Raw) {
			w.workers.claimed[order] = append(w.workers.claimed[order], e[5].Raw)
		}
		// A worker that died before it committed has forgotten a failure, and may succeed this time.
		forgot := w.opts.Cancels && numbers != nil && strings.HasSuffix(w.workers.answers[numbers[0]].kind, ".failed")
		if !repeated || forgot {
			if kind == s.compensation {
				key = e[4].Str
			}
			roll := w.rng.IntN(100)
			outcome := w.workers.act(key, effect{order: order, step: s.name}, kind == s.compensation, roll < w.opts.Failures)
			if roll < 100-w.opts.Silences || forgot {
				numbers = w.number(slices.IndexFunc(w.streams, func(t stream) bool { return t.name == s.stream }), now, 1)
				w.workers.answers[numbers[0]] = answer{kind + outcome, order, id}
			}
			if forgot && kind == s.command && outcome == ".done" {
				w.workers.revise(order, s.name, numbers[0])
			}
			w.workers.handled[id] = numbers
			w.workers.commands[order] = append(w.workers.commands[order], id)
		}
		return checker.Publish{Region: region, Stream: s.stream, Numbers: numbers}, numbers != nil
	}
	return checker.Publish{}, false
}

func (ws *workers) revise(order, step string, answer uint32) {
	if ws.revised[order] == nil {
		ws.revised[order] = map[string]uint32{}
	}
	ws.revised[order][step] = answer
}

// act does or undoes a step at most once, and returns the end of the answer's type.
func (ws *workers) act(key string, step effect, undo, fail bool) string {
	e, known := ws.effects[key]
	if !known {
		e = step
	}
	switch {
	case undo && e.cancelled, !undo && e.done:
	case fail, e.cancelled:
		return ".failed"
	default:
		// A compensation that overtakes its command sets cancelled, so that the command is refused.
		e.done, e.cancelled = !undo, undo
		ws.effects[key] = e
	}
	return ".done"
}

// Ledger returns what the workers have acted on and have in effect, by order.
func (w *Workload) Ledger() []checker.Order {
	w.mu.RLock()
	defer w.mu.RUnlock()
	inEffect := map[string][]string{}
	for _, e := range w.workers.effects {
		if e.done {
			inEffect[e.order] = append(inEffect[e.order], e.step)
		}
	}
	var orders []checker.Order
	for _, id := range slices.Sorted(maps.Keys(w.workers.commands)) {
		slices.Sort(inEffect[id])
		orders = append(orders, checker.Order{
			Saga: sagaName, ID: id, InEffect: inEffect[id], Commands: slices.Clone(w.workers.commands[id]),
			Claimed: slices.Clone(w.workers.claimed[id]), Revised: maps.Clone(w.workers.revised[id]),
		})
	}
	return orders
}
