package pulsar

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/crypto"
	"github.com/apache/pulsar-client-go/pulsar/log"
	"github.com/prometheus/client_golang/prometheus"

	"replicator/internal/brokers"
	"replicator/internal/brokers/brokertest"
)

// produce writes as a user's own producer does.
func (s *server) produce(t *testing.T, options pulsar.ProducerOptions, payloads ...[]byte) {
	t.Helper()
	client, err := pulsar.NewClient(pulsar.ClientOptions{URL: s.url, Logger: log.DefaultNopLogger(), MetricsRegisterer: prometheus.NewRegistry()})
	must(t, err)
	defer client.Close()
	producer, err := client.CreateProducer(options)
	must(t, err)
	for _, payload := range payloads {
		_, err := producer.Send(brokertest.Context(t), &pulsar.ProducerMessage{Payload: payload})
		must(t, err)
	}
}

func TestMessagesOutsideBatches(t *testing.T) {
	t.Parallel()
	s := realServer(t)
	// It is not created first, so the broker makes it without partitions.
	s.Create = func(*testing.T, string, int) {}
	topic := brokertest.NewTopic(t, s.Backend, 0)
	source, chunked := topic.Source(0), []byte(strings.Repeat("x", 300))
	s.produce(t, pulsar.ProducerOptions{Topic: topic.Name, DisableBatching: true, EnableChunking: true, ChunkMaxMessageSize: 100},
		[]byte("plain"), []byte{}, nil, chunked)
	got := brokertest.Expect(t, source, brokers.Message{Payload: []byte("plain")}, brokers.Message{}, brokers.Message{}, brokers.Message{Payload: chunked})
	if got[1].Payload == nil || got[2].Payload != nil || got[0].Key != nil || !got[0].Time.IsZero() {
		t.Errorf("got %#v", got[:3])
	}
	must(t, source.Ack(brokertest.Context(t)))
	must(t, source.Close())
	brokertest.Expect(t, topic.Source())
}

func TestAnEncryptedMessageIsNotPassedOver(t *testing.T) {
	t.Parallel()
	s := realServer(t)
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	must(t, err)
	public, err := x509.MarshalPKIXPublicKey(key.Public())
	must(t, err)
	file := filepath.Join(t.TempDir(), "public.pem")
	must(t, os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public}), 0o600))

	topic := brokertest.NewTopic(t, s.Backend, 1)
	source := topic.Source()
	s.produce(t, pulsar.ProducerOptions{Topic: topic.Name, Encryption: &pulsar.ProducerEncryptionInfo{
		KeyReader: crypto.NewFileKeyReader(file, ""), Keys: []string{"key"},
	}}, []byte("secret"))
	if _, err := source.Fetch(brokertest.Context(t), 1); err == nil || !strings.Contains(err.Error(), "encrypted") {
		t.Fatalf("got %v", err)
	}
	if source.Ack(brokertest.Context(t)) == nil {
		t.Error("the source can still acknowledge")
	}
}

func TestALostConnectionIsAnError(t *testing.T) {
	t.Parallel()
	s, ctx := realServer(t), brokertest.Context(t)
	topic, sent := brokertest.NewTopic(t, s.Backend, 1), brokertest.Numbered(2)
	source, sink := topic.Source(), topic.Sink()
	must(t, sink.Send(ctx, sent[:1], "first"))
	brokertest.Expect(t, source, sent[0])

	s.admin(t, http.MethodPut, path(topic.Name)+"/unload", "")
	_, fetching := source.Fetch(ctx, 1)
	_, ending := source.End(ctx)
	for _, err := range []error{fetching, ending} {
		if !errors.Is(err, errLost) {
			t.Errorf("got %v, want %v", err, errLost)
		}
	}
	if sink.Send(ctx, sent[1:], "second") == nil {
		t.Error("the sink connected again")
	}
	if sink.Ping(ctx) == nil {
		t.Error("a ping missed the loss")
	}
	if got := topic.Sink().Cursor(); got != "first" {
		t.Errorf("the cursor is %q", got)
	}
}

// The other cluster is this broker under another name, so each message comes back as a copy.
func TestGeoReplicatedMessagesAreFlaggedAsCopies(t *testing.T) {
	t.Parallel()
	s, other := realServer(t), "echo-"+rand.Text()
	var local []string
	must(t, json.Unmarshal(s.admin(t, http.MethodGet, "namespaces/public/default/replication", ""), &local))
	both := fmt.Sprintf("[%q, %q]", local[0], other)
	s.admin(t, http.MethodPut, "clusters/"+other, fmt.Sprintf(`{"serviceUrl": %q, "brokerServiceUrl": %q}`, s.adminURL, s.url))
	s.admin(t, http.MethodPut, "tenants/"+other, `{"allowedClusters": `+both+`}`)
	s.admin(t, http.MethodPut, "namespaces/"+other+"/geo", `{"replication_clusters": `+both+`}`)
	s.Create = func(*testing.T, string, int) {}
	s.Broker = fixedTopic{s.Broker, "persistent://" + other + "/geo/orders"}

	topic, sent := brokertest.NewTopic(t, s.Backend, 0), brokertest.Numbered(1)
	source := topic.Source()
	topic.Send(sent...)
	if got := brokertest.Expect(t, source, sent[0], sent[0]); got[0].Copied || !got[1].Copied {
		t.Errorf("the original is flagged %v, and the copy %v", got[0].Copied, got[1].Copied)
	}
}
