package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"replicator/client"
)

// trafficLimit ends the traffic, since retention limits neither the results of windows nor the keys of orders.
const trafficLimit = 12 * time.Hour

// liveRules keeps the story's rules as they are, and adds to them.
const liveRules = `
retention: 2h
suspend_after: 15s
streams:
  orders:
    freshness: 30s
    conflicts:
      policy: type-priority
      order: [order.cancelled, order.address_changed]
      terminal: [order.cancelled, order.locked]
      compensate: {order.address_changed: order.address_change_rejected}
  accounts:
    conflicts: {policy: manual}
  usage:
    freshness: 20s
windows:
  invoice:
    stream: usage
    tumbling: 1h
    out_of_order: 5s
    idle_after: 1h
    aggregates: {calls: count, dollars: sum(data.dollars)}
  traffic:
    stream: usage
    tumbling: 10s
    out_of_order: 2s
    wait_for: present
    aggregates: {calls: count, tokens: sum(data.tokens), dollars: sum(data.dollars)}
joins:
  clicks:
    left: {stream: ads, types: [ad.shown], key: [data.bid]}
    right: {stream: ads, types: [ad.clicked], key: [data.bid]}
    within: 20s
    out_of_order: 2s
    idle_after: 10s
` + checkoutSaga

// A job is one part of the traffic. Its rounds are numbered from 0.
type job struct {
	name   string
	period time.Duration
	round  func(ctx context.Context, n int) error
}

// StartTraffic applies the live rules, and has a small business use the regions until stop
// is called. A job that fails tries again, since a visitor may have changed the rules;
// warn gets its first error, and may be called from several goroutines.
func (m *Mesh) StartTraffic(ctx context.Context, warn func(error)) (stop func(), err error) {
	// Each region answers once the rules are in force there.
	for _, region := range regions {
		if _, err := m.clients[region].ApplyRules(ctx, []byte(liveRules), client.ApplyOptions{}); err != nil {
			return nil, fmt.Errorf("applying the rules in %s: %w", region, err)
		}
	}
	if err := m.meterThePast(ctx); err != nil {
		return nil, fmt.Errorf("publishing past usage: %w", err)
	}
	m.beginPacing()
	jobs := []job{
		{"orders", 400 * time.Millisecond, m.takeOrder},
		{"accounts", time.Second, m.accountEditor()},
		{"usage", 500 * time.Millisecond, m.meterUsage},
		{"sensors", time.Second / sensorRounds, m.readSensors},
		{"links", time.Second, m.liftDueLimit},
		{"ads", time.Second, m.showAd},
		{"checkouts", 3 * time.Second, m.checkOut},
		{"warehouse", 2 * time.Second, m.consumer(frankfurt, orders, "warehouse", nil)},
		{"billing", 2 * time.Second, m.consumer(saoPaulo, "usage", "billing", nil)},
		{"lake-writer", 2 * time.Second, m.consumer(virginia, "usage", "lake-writer", m.lakeIsStalled)},
	}
	for _, w := range shopWorkers(func(client.Command, purchase) {}) {
		jobs = append(jobs, job{w.Stream, time.Second, func(ctx context.Context, _ int) error { return m.clients[w.Region].Work(ctx, w) }})
	}
	ctx, cancel := context.WithTimeout(ctx, trafficLimit)
	var running sync.WaitGroup
	for _, j := range jobs {
		running.Go(func() { j.run(ctx, warn) })
	}
	running.Go(func() {
		<-ctx.Done()
		m.stopPacing()
	})
	return func() { cancel(); running.Wait() }, nil
}

func (j job) run(ctx context.Context, warn func(error)) {
	tick := time.NewTicker(j.period)
	defer tick.Stop()
	for n, warned := 0, false; ctx.Err() == nil; n++ {
		if err := j.round(ctx, n); err != nil && ctx.Err() == nil && !warned {
			warned = true
			warn(fmt.Errorf("the demo's traffic for %s failed, and keeps trying: %w", j.name, err))
		}
		select {
		case <-tick.C:
		case <-ctx.Done():
		}
	}
}

func (m *Mesh) publish(ctx context.Context, region, stream string, events ...client.Event) error {
	return publish(ctx, m.clients[region], stream, events...)
}

func publish(ctx context.Context, c *client.Client, stream string, events ...client.Event) error {
	encoded := make([]json.RawMessage, len(events))
	for i, e := range events {
		var err error
		encoded[i], err = e.Encode()
		if err != nil {
			return err
		}
	}
	_, err := c.Publish(ctx, stream, encoded)
	return err
}

// consumer reads a stream to its end in each round in which it is not stalled, and saves its place.
func (m *Mesh) consumer(region, stream, name string, stalled func(round int) bool) func(context.Context, int) error {
	var (
		query client.Query
		saved string
	)
	return func(ctx context.Context, n int) error {
		if stalled != nil && stalled(n) {
			return nil
		}
		if _, err := readAll[struct{}](ctx, m.clients[region], stream, &query); err != nil || query.Cursor == saved {
			return err
		}
		saved = query.Cursor
		return m.clients[region].SetConsumer(ctx, stream, client.Query{Consumer: name}, saved)
	}
}

// lakeIsStalled is true for 50 seconds of every two minutes, which exceeds the stream's freshness target.
// It gives way to a visitor's outage, which would otherwise end under this headline.
func (m *Mesh) lakeIsStalled(round int) bool {
	return round%60 >= 15 && round%60 < 40 && !m.showsOutage()
}
