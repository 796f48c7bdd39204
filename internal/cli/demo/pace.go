package demo

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"replicator/client"
	"replicator/internal/config"
)

const (
	// Each region's sensors publish sensorRate events a second, in sensorRounds batches, so that a brief outage leaves a backlog.
	sensorRate, sensorRounds = 50, 2
	// trafficRate is a little more than all that a region publishes in a second.
	trafficRate = sensorRate + 12
	// catchUpTime is how long catching up should take, however long the outage was.
	catchUpTime = 12 * time.Second
	// pacedFor ends the pacing even if a visitor's own events have made the backlog larger.
	pacedFor = 2 * catchUpTime
)

// pace slows the links after a visitor has healed a region. At linkRate, the catch-up would be over between two looks.
type pace struct {
	cutAt map[string]time.Time
	// until is zero while the links run at linkRate.
	until time.Time
}

// paceLinks is called with m.mu held, before a region's switch changes.
func (m *Mesh) paceLinks(region string, isolated bool) {
	switch {
	case isolated == m.isolated[region] || m.pace.cutAt == nil:
	case isolated:
		m.pace.cutAt[region] = time.Now()
	default:
		outage := time.Since(m.pace.cutAt[region])
		m.limitLinks(min(linkRate, trafficRate+int64(sensorRate*outage/catchUpTime)))
		m.pace.until = time.Now().Add(pacedFor)
		delete(m.pace.cutAt, region)
	}
}

func (m *Mesh) limitLinks(eventsPerSecond int64) {
	for _, region := range regions {
		m.local.Node(region).SetLimits(config.Links{MaxEventsPerSecond: eventsPerSecond})
	}
}

// beginPacing is for a mesh with traffic, whose backlog can be told from the length of an outage.
func (m *Mesh) beginPacing() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.pace.cutAt = map[string]time.Time{}
}

// stopPacing is for when the traffic ends, and with it the job that would lift the limit.
func (m *Mesh) stopPacing() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.pace = pace{}
	m.limitLinks(linkRate)
}

func (m *Mesh) liftDueLimit(context.Context, int) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.pace.until.IsZero() && time.Now().After(m.pace.until) {
		m.pace.until = time.Time{}
		m.limitLinks(linkRate)
	}
	return nil
}

// showsOutage reports whether a region is cut off, or has just been healed.
func (m *Mesh) showsOutage() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.pace.cutAt) > 0 || !m.pace.until.IsZero()
}

func (m *Mesh) readSensors(ctx context.Context, _ int) error {
	for _, region := range regions {
		readings := make([]client.Event, sensorRate/sensorRounds)
		for i := range readings {
			readings[i] = client.Event{Source: "/warehouse", Type: "sensor.read", Subject: fmt.Sprint(region, "-freezer-", i+1), Data: map[string]int{"celsius": -20 + rand.IntN(4)}}
		}
		if err := m.publish(ctx, region, "sensors", readings...); err != nil {
			return err
		}
	}
	return nil
}
