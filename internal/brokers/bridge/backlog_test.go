package bridge_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"replicator/internal/base/wire"
	"replicator/internal/brokers/brokertest"
	"replicator/internal/config"
	"replicator/internal/node"
)

func TestEveryNodeOfAClusterTellsTheLeadersQueues(t *testing.T) {
	t.Parallel()
	b := brokertest.NewMemory()
	want := []wire.Queue{{Kind: wire.QueueSource, Stream: "orders", Name: "kafka:in"}}
	for name, n := range startCluster(t, func(_ string, o *node.Options) { attach(o, b, []config.Source{orders}) }) {
		await(t, "the source as "+name+" tells it", fmt.Sprint(want), func() any {
			resp, err := http.DefaultClient.Do(must(http.NewRequestWithContext(t.Context(), http.MethodGet, n.URL()+"/v1/queues?kind=source", nil)))
			if err != nil {
				return err
			}
			defer resp.Body.Close()
			var page wire.Queues
			if err := json.NewDecoder(resp.Body).Decode(&page); err != nil {
				return err
			}
			return page.Queues
		})
	}
}
