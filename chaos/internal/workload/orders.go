package workload

import (
	"fmt"
	"strconv"
	"strings"
)

// With Options.Cancels, the saga's stream is keyed, its orders are changed and cancelled too, and a last step ships them under a claim.

const (
	placed    = "order.placed"
	changed   = "order.changed"
	cancelled = "order.cancelled"
	locked    = "order.locked"
)

var shipping = step{"ship", "shipping", "parcel.send", "parcel.recall"}

func (w *Workload) planOrders(doc *strings.Builder) {
	policy := [...]string{
		"last-writer-wins", "fields",
		"type-priority, order: [" + cancelled + ", " + changed + "]",
		"region-priority, order: [" + w.anyRegion() + "]",
	}[w.rng.IntN(4)]
	w.ordersPolicy, _, _ = strings.Cut(policy, ",")
	fmt.Fprintf(doc, "  %s:\n    conflicts: {policy: %s, terminal: [%s, %s]}\n", sagaStream, policy, cancelled, locked)
}

// planShipping adds the step that has the claim. In half of the runs a parcel cannot be recalled, and
// the step is then one that a user would write: it runs at the home, and is tried for long.
func (w *Workload) planShipping(doc *strings.Builder) {
	s, settings := shipping, fmt.Sprintf("compensation: %s, region: %s, retries: %d", shipping.compensation, w.anyRegion(), w.rng.IntN(3))
	if w.rng.IntN(2) == 0 {
		s.compensation, settings = "", "retries: 20"
	}
	fmt.Fprintf(doc, "      - {name: %s, stream: %s, command: %s, claim: %s, timeout: %s, %s}\n", s.name, s.stream, s.command, locked, ms(w.opts.StepTimeout), settings)
	fmt.Fprintf(doc, "    abort_on: [%s]\n    undo: %s\n", cancelled, [...]string{"in-order", "parallel"}[w.rng.IntN(2)])
	w.steps = append(w.steps, s)
	w.streams = append(w.streams, stream{name: s.stream})
}

// nextOrderEvent places an order, or changes or cancels one of the latest, or the next before it is placed.
func (w *Workload) nextOrderEvent() shaped {
	kind := [...]string{placed, placed, placed, changed, changed, cancelled}[w.rng.IntN(6)]
	order := max(1, w.orders+1-w.rng.IntN(8))
	if kind == placed {
		w.orders++
		order = w.orders
	}
	return shaped{kind: kind, subject: "o" + strconv.Itoa(order)}
}
