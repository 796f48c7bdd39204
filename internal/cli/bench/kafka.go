package bench

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	kafkaPartitions = 4
	// copierBatch is the most messages that a copier has under way before it commits.
	copierBatch = 50_000
	// kafkaFetchWait bounds the stall when a partition is added to a fetch that already waits.
	kafkaFetchWait = 100 * time.Millisecond
)

var kafkaTransfer = workload{name: "kafka", events: 1_000_000, headline: "events_per_sec", dial: dialKafka}

// kafkaTopics produces with the library's defaults: idempotent, compressed, and acknowledged by all replicas.
type kafkaTopics struct {
	address string
	client  *kgo.Client
}

func dialKafka(address string) (topics, error) {
	client, err := kgo.NewClient(kgo.SeedBrokers(address), kgo.MaxBufferedRecords(copierBatch), kgo.MetadataMinAge(kafkaFetchWait))
	return kafkaTopics{address, client}, err
}

func (k kafkaTopics) close() { k.client.Close() }

func (k kafkaTopics) create(ctx context.Context, topic string) (func(), error) {
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = []kmsg.CreateTopicsRequestTopic{{Topic: topic, NumPartitions: kafkaPartitions, ReplicationFactor: -1}}
	answer, err := request.RequestWith(ctx, k.client)
	if err != nil {
		return nil, err
	}
	for _, made := range answer.Topics {
		err = errors.Join(err, kerr.ErrorForCode(made.ErrorCode))
	}
	return func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopGrace)
		defer cancel()
		k.client.PurgeTopicsFromClient(topic)
		request := kmsg.NewPtrDeleteTopicsRequest()
		request.TopicNames, request.Topics = []string{topic}, []kmsg.DeleteTopicsRequestTopic{{Topic: &topic}}
		_, _ = request.RequestWith(ctx, k.client) // a topic that stays spoils no figure
	}, err
}

func (k kafkaTopics) fill(ctx context.Context, topic string, n int, next func(int) (string, []byte)) error {
	stored := kgo.AbortingFirstErrPromise(k.client)
	for i := 0; i < n && ctx.Err() == nil; i++ {
		key, payload := next(i)
		k.client.Produce(ctx, &kgo.Record{Topic: topic, Key: []byte(key), Value: payload}, stored.Promise())
	}
	return errors.Join(k.client.Flush(ctx), stored.Err())
}

func (k kafkaTopics) consumer(topic string, options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append(options, kgo.SeedBrokers(k.address), kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.FetchMaxWait(kafkaFetchWait), kgo.MetadataMinAge(kafkaFetchWait))...)
}

func (k kafkaTopics) read(ctx context.Context, topic string, take func([]byte) (bool, error)) error {
	consumer, err := k.consumer(topic)
	if err != nil {
		return err
	}
	defer consumer.Close()
	for {
		fetches := consumer.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return err
		}
		for record := range fetches.RecordsAll() {
			if done, err := take(record.Value); done || err != nil {
				return err
			}
		}
	}
}

func (k kafkaTopics) copy(ctx context.Context, topic string, to topics, toTopic string, n int) error {
	consumer, err := k.consumer(topic, kgo.ConsumerGroup(topic), kgo.DisableAutoCommit())
	if err != nil {
		return err
	}
	defer consumer.Close()
	for n > 0 {
		fetches := consumer.PollRecords(ctx, copierBatch)
		if err := fetches.Err(); err != nil {
			return err
		}
		copies := make([]*kgo.Record, 0, fetches.NumRecords())
		for r := range fetches.RecordsAll() {
			copies = append(copies, &kgo.Record{Topic: toTopic, Key: r.Key, Value: r.Value, Headers: r.Headers, Timestamp: r.Timestamp})
		}
		if err := to.(kafkaTopics).client.ProduceSync(ctx, copies...).FirstErr(); err != nil {
			return err
		}
		if err := consumer.CommitUncommittedOffsets(ctx); err != nil {
			return err
		}
		n -= len(copies)
	}
	return nil
}
