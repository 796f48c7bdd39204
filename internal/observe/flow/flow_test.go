package flow

import (
	"slices"
	"testing"

	"replicator/internal/base/wire"
	"replicator/internal/rules"
)

func TestATopicOfEachBrokerAndDirectionIsItsOwnNode(t *testing.T) {
	got := Draw(&rules.Rules{},
		[]wire.Source{{Broker: "kafka", Topic: "t", Stream: "s"}, {Broker: "pulsar", Topic: "t", Stream: "s"}},
		[]wire.Sink{{Broker: "kafka", Topic: "t", Stream: "sys.late"}}, []wire.Webhook{{Name: "t", Stream: "sys.late"}})
	want := []wire.FlowEdge{
		{From: "source:kafka:t", To: "stream:s"}, {From: "source:pulsar:t", To: "stream:s"},
		{From: "stream:sys.late", To: "sink:kafka:t"}, {From: "stream:sys.late", To: "webhook:t"},
	}
	if !slices.Equal(got.Edges, want) || len(got.Nodes) != 6 || !got.Nodes[4].Derived {
		t.Errorf("got %+v", got)
	}
}
