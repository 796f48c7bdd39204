package bench

import (
	"context"
	"sync"

	"github.com/apache/pulsar-client-go/pulsar"
	pulsarlog "github.com/apache/pulsar-client-go/pulsar/log"
)

const (
	pulsarSubscription = "bench"
	pulsarQueue        = 10_000
)

var pulsarTransfer = workload{name: "pulsar", events: 1_000_000, headline: "events_per_sec", dial: dialPulsar}

// pulsarTopics uses topics that the broker makes on first use, and batches of up to 1,000 messages.
type pulsarTopics struct{ client pulsar.Client }

func dialPulsar(url string) (topics, error) {
	client, err := pulsar.NewClient(pulsar.ClientOptions{URL: url, Logger: pulsarlog.DefaultNopLogger()})
	return pulsarTopics{client}, err
}

func (p pulsarTopics) close() { p.client.Close() }

func (p pulsarTopics) subscribe(topic string) (pulsar.Consumer, error) {
	return p.client.Subscribe(pulsar.ConsumerOptions{
		Topic: topic, SubscriptionName: pulsarSubscription, SubscriptionInitialPosition: pulsar.SubscriptionPositionEarliest,
		ReceiverQueueSize: pulsarQueue, MessageChannel: make(chan pulsar.ConsumerMessage, pulsarQueue),
	})
}

// create subscribes, since Pulsar keeps only what a subscription waits for. Deleting
// a topic would need the admin API.
func (p pulsarTopics) create(_ context.Context, topic string) (func(), error) {
	consumer, err := p.subscribe(topic)
	if err != nil {
		return nil, err
	}
	consumer.Close()
	return func() {
		if consumer, err := p.subscribe(topic); err == nil {
			_ = consumer.Unsubscribe() // a backlog that stays spoils no figure
			consumer.Close()
		}
	}, nil
}

// produce sends the n messages that next gives, without waiting for each, and returns once all are stored.
func (p pulsarTopics) produce(ctx context.Context, topic string, n int, next func(ctx context.Context, i int) (_ *pulsar.ProducerMessage, stored func())) error {
	producer, err := p.client.CreateProducer(pulsar.ProducerOptions{Topic: topic, MaxPendingMessages: copierBatch, BatchingMaxSize: 1 << 20})
	if err != nil {
		return err
	}
	defer producer.Close()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var pending sync.WaitGroup
	for i := range n {
		message, stored := next(ctx, i)
		if ctx.Err() != nil {
			break
		}
		pending.Add(1)
		producer.SendAsync(ctx, message, func(_ pulsar.MessageID, _ *pulsar.ProducerMessage, err error) {
			defer pending.Done()
			if err != nil {
				fail(err)
			} else if stored != nil {
				stored()
			}
		})
	}
	pending.Wait()
	return context.Cause(ctx)
}

func (p pulsarTopics) fill(ctx context.Context, topic string, n int, next func(int) (string, []byte)) error {
	return p.produce(ctx, topic, n, func(_ context.Context, i int) (*pulsar.ProducerMessage, func()) {
		key, payload := next(i)
		return &pulsar.ProducerMessage{Key: key, Payload: payload}, nil
	})
}

func (p pulsarTopics) read(ctx context.Context, topic string, take func([]byte) (bool, error)) error {
	consumer, err := p.subscribe(topic)
	if err != nil {
		return err
	}
	defer consumer.Close()
	for {
		message, err := consumer.Receive(ctx)
		if err != nil {
			return err
		}
		if done, err := take(message.Payload()); done || err != nil {
			return err
		}
	}
}

func (p pulsarTopics) copy(ctx context.Context, topic string, to topics, toTopic string, n int) error {
	consumer, err := p.subscribe(topic)
	if err != nil {
		return err
	}
	defer consumer.Close()
	return to.(pulsarTopics).produce(ctx, toTopic, n, func(ctx context.Context, i int) (*pulsar.ProducerMessage, func()) {
		var m pulsar.Message
		select {
		case m = <-consumer.Chan():
		case <-ctx.Done():
			return nil, nil
		}
		var commit func()
		if (n-1-i)%pulsarQueue == 0 {
			commit = func() { _ = consumer.AckCumulative(m) } // a lost one only delivers messages again
		}
		return &pulsar.ProducerMessage{Key: m.Key(), Payload: m.Payload(), Properties: m.Properties(), EventTime: m.EventTime()}, commit
	})
}
