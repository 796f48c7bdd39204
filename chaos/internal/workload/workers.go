package workload

import (
	"maps"
	"slices"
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
}

type answer struct{ kind, subject, cause string }

type effect struct {
	order, step     string
	done, cancelled bool
}

func newWorkers() workers {
	return workers{handled: map[string][]uint32{}, answers: map[uint32]answer{}, effects: map[string]effect{}, commands: map[string][]string{}}
}

// CommandStreams names the streams that carry the saga's commands. Each region
// needs a worker for each, which reads it in live order with scope=home.
func (w *Workload) CommandStreams() []string {
	if !w.opts.Saga {
		return nil
	}
	return []string{steps[0].stream, steps[1].stream}
}

// Handle acts on an event that a worker in a region has read, and returns the
// answer to publish. There is none if the event is no command, or if the worker
// stays silent. Commands may come twice and in any order, and an answer may be lost.
func (w *Workload) Handle(region string, event []byte, now time.Time) (checker.Publish, bool) {
	e := gjson.GetManyBytes(event, "id", "type", "subject", "data.key", "data.command_key")
	id, kind, order, key := e[0].Str, e[1].Str, e[2].Str, e[3].Str
	for _, s := range steps {
		if kind != s.command && kind != s.compensation {
			continue
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		numbers, repeated := w.workers.handled[id]
		if !repeated {
			if kind == s.compensation {
				key = e[4].Str
			}
			roll := w.rng.IntN(100)
			outcome := w.workers.act(key, effect{order: order, step: s.name}, kind == s.compensation, roll < w.opts.Failures)
			if roll < 100-w.opts.Silences {
				numbers = w.number(slices.IndexFunc(w.streams, func(t stream) bool { return t.name == s.stream }), now, 1)
				w.workers.answers[numbers[0]] = answer{kind + outcome, order, id}
			}
			w.workers.handled[id] = numbers
			w.workers.commands[order] = append(w.workers.commands[order], id)
		}
		return checker.Publish{Region: region, Stream: s.stream, Numbers: numbers}, numbers != nil
	}
	return checker.Publish{}, false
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
		orders = append(orders, checker.Order{Saga: sagaName, ID: id, InEffect: inEffect[id], Commands: slices.Clone(w.workers.commands[id])})
	}
	return orders
}
