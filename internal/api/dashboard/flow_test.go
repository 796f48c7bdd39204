package dashboard_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"replicator/internal/brokers"
	"replicator/internal/brokers/brokertest"
	"replicator/internal/config"
	"replicator/internal/node"
	"replicator/internal/node/localmesh/meshtest"
)

// The two sagas start each other, which makes a cycle of four.
const cyclicRules = `
windows:
  revenue: {stream: orders, tumbling: 1m, aggregates: {n: count}}
joins:
  paid: {left: {stream: orders}, right: {stream: payments}, within: 1h}
sagas:
  checkout:
    start: {stream: orders, type: order.placed}
    steps: [{name: pay, stream: payments, command: payment.charge}, {name: stock, stream: stock, command: stock.reserve}]
  dispute:
    start: {stream: payments, type: payment.disputed}
    steps: [{name: hold, stream: orders, command: order.hold}]
streams:
  orders: {conflicts: {policy: manual}}
`

func TestDrawingTheFlow(t *testing.T) {
	t.Parallel()
	memory := brokertest.NewMemory()
	s := stage{t, meshtest.StartTuned(t, func(o *node.Options) {
		o.Seams.Broker = func(config.Broker) brokers.Broker { return memory }
		o.Config.Brokers = []config.Broker{{
			Kind:    config.Kafka,
			Sources: []config.Source{{Topic: "persistent://shop/checkout/placed-orders", Stream: "orders", Subscription: "s"}},
			Sinks:   []config.Sink{{Stream: "window.revenue", Topic: "revenue"}},
		}}
	}, "eu")}
	s.apply(cyclicRules, "eu")
	b := open(t, s.URL("eu"), "#/flow")
	b.see(".node.saga", "dispute")
	b.see(".node.source", "kafka placed-orders")
	b.see(".node.sink", "revenue")
	b.shoot("flow")
	// Every edge must have an arrow that ends at its box, on a line that begins at the other's.
	const faults = `(async () => {
		const { nodes, edges } = await (await fetch("v1/flow")).json();
		const boxes = [...document.querySelectorAll(".node")].map((e) => ({ name: e.title, x: e.offsetLeft, y: e.offsetTop, w: e.offsetWidth, h: e.offsetHeight }));
		const { kindOf } = await import("./assets/pages/flow/drawing.js");
		const names = new Map(nodes.map((n) => [n.id, n.name + " (" + kindOf(n) + ")"]));
		const at = (p) => boxes.find((b) => p.x > b.x - 1 && p.x < b.x + b.w + 1 && p.y > b.y && p.y < b.y + b.h)?.name;
		const arrows = [...document.querySelectorAll(".line")].flatMap((l) => {
			const [left, right] = [0, l.getTotalLength()].map((d) => at(l.getPointAtLength(d)));
			return [l.hasAttribute("marker-end") && left + " > " + right, l.hasAttribute("marker-start") && right + " > " + left].filter(Boolean);
		});
		const wanted = edges.map((e) => names.get(e.from) + " > " + names.get(e.to));
		return [
			...wanted.filter((a) => !arrows.includes(a)).map((a) => "missing: " + a),
			...arrows.filter((a) => !wanted.includes(a)).map((a) => "extra: " + a),
			...boxes.filter((a) => boxes.some((b) => a !== b && a.x === b.x && Math.abs(a.y - b.y) < a.h)).map((a) => "overlaps: " + a.name),
		];
	})()`
	if got := eval[[]string](b, faults); len(got) > 0 {
		t.Errorf("the drawing is not the flow:\n%s", strings.Join(got, "\n"))
	}
	b.click("button", "List")
	b.see("tbody tr", "(answers)")
	b.shoot("flow-list")
	b.click("td a", "revenue")
	b.see("h1", "revenue")

	var many strings.Builder
	for i := range 200 {
		fmt.Fprintf(&many, "  shop-%03d: {conflicts: {policy: fields}}\n", i)
	}
	s.apply(cyclicRules+many.String(), "eu")
	b.visit("#/flow")
	b.see(".notice", "of 415 streams, rules and topics")
	b.see(".node.saga", "dispute")
	if n := b.count(".node.conflicts"); n == 0 || n > 75 {
		t.Errorf("%d of 201 conflict policies are drawn", n)
	}
	b.shoot("flow-many")
	b.fill("input[type=search]", "shop-199")
	b.see(".node.conflicts", "shop-199")
	b.miss(".node", "shop-000")

	b.visit("#/flow?find=" + url.QueryEscape(hostile))
	b.see(".empty", "Nothing has such a name")
	b.until(`document.querySelector("input[type=search]").value === %s && !document.querySelector("main img")`, hostile)
}
