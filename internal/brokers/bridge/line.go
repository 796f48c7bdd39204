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
	firstPause = 50 * time.Millisecond
	lastPause  = 3 * time.Second
	// A client may retry in silence, so a call to a broker is an alarm after slowAfter, and ends after answerWithin.
	slowAfter    = 5 * time.Second
	answerWithin = 2 * time.Minute
	// noticeFor is how long an alarm about something that has happened stays up.
	noticeFor = time.Hour
)

// line is what a source and a sink have in common: a topic, and a connection that is kept up.
type line struct {
	opts *Options
	kind string
	// id tells it from the region's other lines, and role says what it does.
	id, role string
	state    atomic.Pointer[string]
	// slow counts the calls under way that have raised the alarm.
	slow atomic.Int32

	// title begins its alarms, and pause is the last wait between sessions.
	title string
	pause time.Duration
}

func (l *line) init(opts *Options, kind, id, role string) {
	l.opts, l.kind, l.id, l.role = opts, kind, id, role
	l.state.Store(new(wire.BridgeStarting))
}

// errAgain ends a session that has dealt with its own failure.
var errAgain = errors.New("it is opened again")

// keepUp runs one session after another, until ctx ends.
func (l *line) keepUp(ctx context.Context, b brokers.Broker, session func(context.Context, brokers.Broker) error) {
	l.title = fmt.Sprintf("%s in %s", l.role, b)
	for {
		err := session(ctx, b)
		if ctx.Err() != nil {
			return
		}
		if errors.Is(err, brokers.ErrLost) {
			// The next session succeeds, and would clear broker-down before anyone saw it.
			l.notice(alarm.SourceGap, "%v", err)
		} else if !errors.Is(err, errAgain) {
			l.trouble(wire.BridgeDown, alarm.BrokerDown, err)
		}
		l.pause = longer(l.pause)
		if clock.Sleep(ctx, l.opts.Clock, l.pause) != nil {
			return
		}
	}
}

func longer(pause time.Duration) time.Duration { return min(max(firstPause, 2*pause), lastPause) }

func (l *line) trouble(state string, code alarm.Code, err error) {
	l.opts.Alarms.Set(code, l.id, fmt.Sprintf("%s: %v", l.title, err))
	l.state.Store(&state)
}

func (l *line) notice(code alarm.Code, format string, args ...any) {
	l.opts.Alarms.RaiseFor(noticeFor, code, l.id, l.title+": "+fmt.Sprintf(format, args...))
}

// working notes that the broker has done what it was asked.
func (l *line) working(state string) {
	l.pause = 0
	if l.slow.Load() > 0 {
		return
	}
	l.opts.Alarms.Set(alarm.BrokerDown, l.id, "")
	l.state.Store(&state)
}

// ask makes one call to a broker.
func (l *line) ask(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	raised := make(chan struct{})
	watch := time.AfterFunc(slowAfter, func() {
		defer close(raised)
		l.slow.Add(1)
		l.trouble(wire.BridgeDown, alarm.BrokerDown, fmt.Errorf("the broker has not answered for over %s", slowAfter))
	})
	err := call(ctx)
	if !watch.Stop() {
		<-raised
		l.slow.Add(-1)
	}
	return err
}
