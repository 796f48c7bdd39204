package kafka

import (
	"os"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"replicator/internal/brokers"
	"replicator/internal/brokers/brokertest"
	"replicator/internal/config"
	"replicator/internal/test/testenv"
)

var must = brokertest.Must

func shared(t *testing.T) cluster {
	t.Helper()
	addresses := os.Getenv("KAFKA_BROKERS")
	if addresses == "" {
		testenv.Missing(t, "needs Kafka: export KAFKA_BROKERS=$(deploy/brokers/brokers.sh start kafka one)")
	}
	return cluster{config.Broker{Kind: "kafka", Addresses: strings.Split(addresses, ",")}}
}

func client(t *testing.T, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	c, err := shared(t).connect(t.Context(), options...)
	must(t, err)
	t.Cleanup(c.Close)
	return c
}

func ask[Response kmsg.Response](t *testing.T, request kmsg.Request) Response {
	t.Helper()
	response, err := client(t).Request(brokertest.Context(t), request)
	must(t, err)
	return response.(Response)
}

// await waits until the broker knows that many partitions, or with 0 no such topic.
func await(t *testing.T, name string, partitions int) {
	t.Helper()
	ctx, c := brokertest.Context(t), client(t)
	must(t, retry(ctx, func() error {
		if found, _ := describe(ctx, c, name, false); len(found.leaders) != partitions {
			return kerr.LeaderNotAvailable
		}
		return nil
	}))
}

// backend makes topics with settings of the form name=value.
func backend(t *testing.T, settings ...string) brokertest.Backend {
	return brokertest.Backend{
		Broker: shared(t), Headers: true,
		At: func(address string) brokers.Broker { return New(config.Broker{Addresses: []string{address}}) },
		Create: func(t *testing.T, name string, partitions int) {
			request := kmsg.NewPtrCreateTopicsRequest()
			request.Topics = []kmsg.CreateTopicsRequestTopic{{Topic: name, NumPartitions: int32(partitions), ReplicationFactor: -1}}
			for _, setting := range settings {
				key, value, _ := strings.Cut(setting, "=")
				request.Topics[0].Configs = append(request.Topics[0].Configs, kmsg.CreateTopicsRequestTopicConfig{Name: key, Value: &value})
			}
			must(t, kerr.ErrorForCode(ask[*kmsg.CreateTopicsResponse](t, request).Topics[0].ErrorCode))
			await(t, name, partitions)
		},
		Delete: func(t *testing.T, name string) {
			request := kmsg.NewPtrDeleteTopicsRequest()
			request.TopicNames, request.Topics = []string{name}, []kmsg.DeleteTopicsRequestTopic{{Topic: &name}}
			must(t, kerr.ErrorForCode(ask[*kmsg.DeleteTopicsResponse](t, request).Topics[0].ErrorCode))
			await(t, name, 0)
		},
		Grow: func(t *testing.T, name string, partitions int) {
			request := kmsg.NewPtrCreatePartitionsRequest()
			request.Topics = []kmsg.CreatePartitionsRequestTopic{{Topic: name, Count: int32(partitions)}}
			must(t, kerr.ErrorForCode(ask[*kmsg.CreatePartitionsResponse](t, request).Topics[0].ErrorCode))
			await(t, name, partitions)
		},
	}
}

func TestContract(t *testing.T) { brokertest.Run(t, backend(t)) }
