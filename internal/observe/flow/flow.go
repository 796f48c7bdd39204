// Package flow draws the way from sources, through streams and rules, to sinks and webhooks. It is pure.
package flow

import (
	"cmp"
	"maps"
	"slices"

	"replicator/internal/base/wire"
	"replicator/internal/event"
	"replicator/internal/fold/derived"
	"replicator/internal/rules"
)

type graph struct {
	nodes map[string]wire.FlowNode
	edges map[wire.FlowEdge]bool
}

// Draw returns the nodes by id, and the edges by their ends. Any rule can write to
// sys.late and sys.rejected, so those are drawn only where a sink or a webhook reads them.
func Draw(r *rules.Rules, sources []wire.Source, sinks []wire.Sink, webhooks []wire.Webhook) wire.Flow {
	g := graph{map[string]wire.FlowNode{}, map[wire.FlowEdge]bool{}}
	for _, s := range sources {
		g.edge(g.topic(wire.FlowSource, s.Broker, s.Topic), g.stream(s.Stream), "")
	}
	for _, s := range sinks {
		g.edge(g.stream(s.Stream), g.topic(wire.FlowSink, s.Broker, s.Topic), "")
	}
	for _, w := range webhooks {
		g.edge(g.stream(w.Stream), g.node(wire.FlowNode{Kind: wire.FlowWebhook, Name: w.Name, Detail: w.Endpoint}), "")
	}
	for name, s := range r.Streams {
		stream := g.stream(name)
		if s.Conflicts == nil {
			continue
		}
		policy := g.node(wire.FlowNode{Kind: wire.FlowConflicts, Name: name, Detail: string(s.Conflicts.Policy)})
		g.edge(stream, policy, "")
		g.edge(policy, g.stream(derived.Conflicts), "")
		if len(s.Compensate) > 0 {
			g.edge(policy, g.stream(derived.Compensations), "")
		}
	}
	for name, w := range r.Windows {
		g.edge(g.stream(w.Input.Stream), g.rule(wire.FlowWindow, name), "")
	}
	for name, j := range r.Joins {
		join := g.rule(wire.FlowJoin, name)
		g.edge(g.stream(j.Left.Stream), join, "left")
		g.edge(g.stream(j.Right.Stream), join, "right")
	}
	for name, s := range r.Sagas {
		saga := g.rule(wire.FlowSaga, name)
		g.edge(g.stream(s.Stream), saga, "start")
		for _, step := range s.Steps {
			g.edge(saga, g.stream(step.Stream), "commands")
			g.edge(g.stream(step.Stream), saga, "answers")
		}
	}
	return g.sorted()
}

func (g graph) node(n wire.FlowNode) (id string) {
	n.ID = cmp.Or(n.ID, n.Kind+":"+n.Name)
	g.nodes[n.ID] = n
	return n.ID
}

func (g graph) stream(name string) (id string) {
	return g.node(wire.FlowNode{Kind: wire.FlowStream, Name: name, Derived: event.IsReserved(name)})
}

func (g graph) topic(kind, broker, name string) (id string) {
	return g.node(wire.FlowNode{ID: kind + ":" + broker + ":" + name, Kind: kind, Name: name, Detail: broker})
}

// rule adds a window, join or saga together with the stream that it writes.
func (g graph) rule(kind, name string) (id string) {
	id = g.node(wire.FlowNode{Kind: kind, Name: name})
	g.edge(id, g.stream(kind+"."+name), "")
	return id
}

func (g graph) edge(from, to, label string) {
	g.edges[wire.FlowEdge{From: from, To: to, Label: label}] = true
}

func (g graph) sorted() wire.Flow {
	f := wire.Flow{Nodes: slices.AppendSeq([]wire.FlowNode{}, maps.Values(g.nodes)), Edges: slices.AppendSeq([]wire.FlowEdge{}, maps.Keys(g.edges))}
	slices.SortFunc(f.Nodes, func(a, b wire.FlowNode) int { return cmp.Compare(a.ID, b.ID) })
	slices.SortFunc(f.Edges, func(a, b wire.FlowEdge) int {
		return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To), cmp.Compare(a.Label, b.Label))
	})
	return f
}
