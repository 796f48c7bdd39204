package bridge

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/base/clock"
	"replicator/internal/base/wire"
	"replicator/internal/brokers"
)

const (
	minPause = 50 * time.Millisecond
	maxPause = 3 * time.Second
	// A client may retry silently, so a call to a broker is an alarm after slowAfter, and ends after answerWithin.
	slowAfter    = 5 * time.Second
	answerWithin = 2 * time.Minute
	// noticeFor is how long an alarm about something that has happened stays up.
	noticeFor = time.Hour
)

// connector is what a source and a sink have in common: a topic, and a connection that is reopened when it fails.
type connector struct {
	opts *Options
	kind string
	// id tells it from the region's other connectors, and role says what it does.
	id, role string
	state    atomic.Pointer[string]
	// slow counts the calls under way that have raised the alarm.
	slow atomic.Int32

	// title begins its alarms, and pause is the last wait between sessions.
	title string
	pause time.Duration
}

func (c *connector) init(opts *Options, kind, id, role string) {
	c.opts = opts
	c.kind, c.id, c.role = kind, id, role
	c.state.Store(new(wire.BridgeStarting))
}

// errReopen ends a session that has dealt with its own failure.
var errReopen = errors.New("it is opened again")

// runSessions runs one session after another, until ctx ends.
func (c *connector) runSessions(ctx context.Context, b brokers.Broker, session func(context.Context, brokers.Broker) error) {
	c.title = fmt.Sprintf("%s in %s", c.role, b)
	for {
		err := session(ctx, b)
		if ctx.Err() != nil {
			return
		}
		if errors.Is(err, brokers.ErrLost) {
			// The next session succeeds, and would clear broker-down before anyone saw it.
			c.raiseNotice(alarm.SourceGap, "%v", err)
		} else if !errors.Is(err, errReopen) {
			c.raise(wire.BridgeDown, alarm.BrokerDown, err)
		}
		c.pause = backOff(c.pause)
		if clock.Sleep(ctx, c.opts.Clock, c.pause) != nil {
			return
		}
	}
}

func backOff(pause time.Duration) time.Duration { return min(max(minPause, 2*pause), maxPause) }

// raise sets an alarm that lasts until it is cleared, and changes the state.
func (c *connector) raise(state string, code alarm.Code, err error) {
	c.opts.Alarms.Set(code, c.id, fmt.Sprintf("%s: %v", c.title, err))
	c.state.Store(&state)
}

// raiseNotice raises an alarm about a past occurrence, which ends by itself.
func (c *connector) raiseNotice(code alarm.Code, format string, args ...any) {
	c.opts.Alarms.RaiseFor(noticeFor, code, c.id, c.title+": "+fmt.Sprintf(format, args...))
}

// succeeded notes that the broker has done what it was asked.
func (c *connector) succeeded(state string) {
	c.pause = 0
	if c.slow.Load() > 0 {
		return
	}
	c.opts.Alarms.Set(alarm.BrokerDown, c.id, "")
	c.state.Store(&state)
}

// call makes one call to a broker, with a timeout, and an alarm if it is slow.
func (c *connector) call(ctx context.Context, request func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	raised := make(chan struct{})
	watch := time.AfterFunc(slowAfter, func() {
		defer close(raised)
		c.slow.Add(1)
		c.raise(wire.BridgeDown, alarm.BrokerDown, fmt.Errorf("the broker has not answered for over %s", slowAfter))
	})
	err := request(ctx)
	if !watch.Stop() {
		<-raised
		c.slow.Add(-1)
	}
	return err
}
