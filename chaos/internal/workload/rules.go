package workload

import (
	"fmt"
	"strings"
	"time"

	"replicator/chaos/internal/checker"
)

const (
	joinName   = "clicks"
	sagaName   = "checkout"
	sagaStream = "orders"
)

type step struct{ name, stream, command, compensation string }

var steps = [...]step{
	{"pay", "payments", "payment.charge", "payment.refund"},
	{"stock", "stock", "stock.reserve", "stock.release"},
}

func ms(d time.Duration) string { return fmt.Sprintf("%dms", d.Milliseconds()) }

func (w *Workload) planKeyed(doc *strings.Builder) {
	if len(w.opts.Policies) > 0 || w.opts.Cancels {
		doc.WriteString("streams:\n")
	}
	if w.opts.Cancels {
		w.planOrders(doc)
	}
	for _, policy := range w.opts.Policies {
		k := checker.Keyed{Stream: "keyed-" + policy, Policy: policy}
		types, extra := []string{"set", "set", "set", "change", "change", "change"}, ""
		switch policy {
		case "type-priority":
			k.Order, extra = []string{"close", "change"}, ", order: [close, change]"
			if w.rng.IntN(2) == 0 {
				k.Terminal, types, extra = "close", append(types, "close"), extra+", terminal: [close]"
			}
		case "region-priority":
			for _, i := range w.rng.Perm(len(w.opts.Regions)) {
				k.Order = append(k.Order, w.opts.Regions[i])
			}
			extra = ", order: [" + strings.Join(k.Order, ", ") + "]"
		}
		if policy != "fields" && policy != "manual" {
			k.Compensated, extra = "set", extra+", compensate: {set: unset}"
		}
		fmt.Fprintf(doc, "  %s:\n    conflicts: {policy: %s%s}\n", k.Stream, policy, extra)
		if w.rng.IntN(2) == 0 {
			k.Delete, types = "delete", append(types, "delete")
			doc.WriteString("    delete_on: [delete]\n")
		}
		w.keyed = append(w.keyed, k)
		w.streams = append(w.streams, stream{k.Stream, types})
	}
}

func (w *Workload) planWindows(doc *strings.Builder) {
	doc.WriteString("windows:\n")
	size := w.opts.Window
	add := func(wanted bool, window checker.Window, shape string) {
		window.Stream, window.OutOfOrder = Stream, size/2
		if wanted {
			w.windows = append(w.windows, window)
			fmt.Fprintf(doc, "  %s:\n    stream: %s\n    %s\n%s    aggregates: {n: count, total: sum(data.amount)}\n", window.Name, Stream, shape, w.watermark())
		}
	}
	add(true, checker.Window{Name: Sum, Size: size, Slide: size}, "tumbling: "+ms(size))
	add(w.opts.Sliding, checker.Window{Name: "sliding", Size: size, Slide: size / 2}, fmt.Sprintf("sliding: {size: %s, slide: %s}", ms(size), ms(size/2)))
	add(w.opts.Session, checker.Window{Name: "session", Gap: size / 2}, "session: "+ms(size/2))
	add(w.opts.Sealing, checker.Window{Name: "sealing", Size: size, Slide: size, Lateness: 2 * size}, fmt.Sprintf("tumbling: %s\n    lateness: %s", ms(size), ms(2*size)))
	add(w.opts.Present, checker.Window{Name: "present", Size: size, Slide: size, Lateness: 2 * size, Present: true},
		fmt.Sprintf("tumbling: %s\n    lateness: %s\n    wait_for: present", ms(size), ms(2*size)))
}

func (w *Workload) watermark() string {
	return fmt.Sprintf("    out_of_order: %s\n    idle_after: %s\n", ms(w.opts.Window/2), ms(w.opts.Window))
}

func (w *Workload) planJoin(doc *strings.Builder) {
	if !w.opts.Join {
		return
	}
	w.streams = append(w.streams, stream{"ads", []string{"shown", "clicked"}})
	fmt.Fprintf(doc, "joins:\n  %s:\n    left: {stream: ads, types: [shown], key: [subject]}\n    right: {stream: ads, types: [clicked], key: [subject]}\n    within: %s\n%s",
		joinName, ms(w.opts.Window), w.watermark())
}

func (w *Workload) planSaga(doc *strings.Builder) {
	if !w.opts.Saga {
		return
	}
	w.streams = append(w.streams, stream{sagaStream, []string{placed}})
	fmt.Fprintf(doc, "sagas:\n  %s:\n    start: {stream: %s, type: order.placed}\n    steps:\n", sagaName, sagaStream)
	for i, s := range steps {
		// The first step runs at the instance's home, and the second in one region for all.
		region := ""
		if i > 0 {
			region = ", region: " + w.opts.Regions[w.rng.IntN(len(w.opts.Regions))]
		}
		fmt.Fprintf(doc, "      - {name: %s, stream: %s, command: %s, compensation: %s, timeout: %s, retries: %d%s}\n",
			s.name, s.stream, s.command, s.compensation, ms(w.opts.StepTimeout), w.rng.IntN(3), region)
		w.streams = append(w.streams, stream{name: s.stream})
		w.steps = append(w.steps, s)
	}
	if w.opts.Cancels {
		w.planShipping(doc)
	}
}
