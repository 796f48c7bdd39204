package pulsar

import (
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"replicator/internal/brokers"
	"replicator/internal/brokers/brokertest"
	"replicator/internal/config"
	"replicator/internal/test/testenv"
)

var must = brokertest.Must

// server is the broker at PULSAR_URL.
type server struct {
	brokertest.Backend
	url, adminURL string
	// dir holds its ports and secrets, if brokers.sh started it.
	dir string
}

func at(url string) brokers.Broker { return New(config.Broker{Addresses: []string{url}}) }

func realServer(t *testing.T) *server {
	t.Helper()
	s := &server{url: os.Getenv("PULSAR_URL"), adminURL: os.Getenv("PULSAR_ADMIN_URL")}
	root := os.Getenv("BROKERS_DIR")
	if root == "" {
		root = filepath.Join(testenv.Root(t), "deploy", "brokers", "run")
	}
	files, _ := filepath.Glob(filepath.Join(root, "pulsar-*", "broker.port"))
	for _, file := range files {
		if strings.HasSuffix(s.url, ":"+read(t, file)) {
			s.dir = filepath.Dir(file)
			s.adminURL = "http://127.0.0.1:" + read(t, s.dir, "web.port")
		}
	}
	if s.url == "" || s.adminURL == "" {
		testenv.Missing(t, "needs Pulsar: export PULSAR_URL=$(deploy/brokers/brokers.sh start pulsar one), or set PULSAR_URL and PULSAR_ADMIN_URL")
	}
	s.Backend = brokertest.Backend{
		Broker: at(s.url),
		At:     func(address string) brokers.Broker { return at("pulsar://" + address) },
		Create: func(t *testing.T, topic string, partitions int) {
			s.admin(t, http.MethodPut, path(topic)+"/partitions", strconv.Itoa(partitions))
		},
		Grow: func(t *testing.T, topic string, partitions int) {
			s.admin(t, http.MethodPost, path(topic)+"/partitions", strconv.Itoa(partitions))
		},
		Delete: func(t *testing.T, topic string) {
			s.admin(t, http.MethodDelete, path(topic)+"/partitions?force=true", "")
		},
	}
	return s
}

func path(topic string) string { return "persistent/public/default/" + topic }

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return strings.TrimSpace(string(text))
}

func (s *server) admin(t *testing.T, method, path, body string) []byte {
	t.Helper()
	request, err := http.NewRequestWithContext(brokertest.Context(t), method, s.adminURL+"/admin/v2/"+path, strings.NewReader(body))
	must(t, err)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	must(t, err)
	if response.StatusCode >= http.StatusMultipleChoices {
		t.Fatalf("%s %s: %s %s", method, path, response.Status, answer)
	}
	return answer
}

func TestContract(t *testing.T) { brokertest.Run(t, realServer(t).Backend) }

// fixedTopic opens one topic, whatever is asked for.
type fixedTopic struct {
	brokers.Broker
	topic string
}

func (f fixedTopic) Subscribe(ctx context.Context, wanted brokers.Subscription) (brokers.Source, error) {
	wanted.Topic = f.topic
	return f.Broker.Subscribe(ctx, wanted)
}

func (f fixedTopic) Produce(ctx context.Context, wanted brokers.Producer) (brokers.Sink, error) {
	wanted.Topic = f.topic
	return f.Broker.Produce(ctx, wanted)
}
