package pulsar

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/prometheus/client_golang/prometheus"
)

// requestTimeout bounds each request to the broker, other than a Send.
const requestTimeout = 10 * time.Second

var (
	errURL    = errors.New("the url must be like pulsar://host:6650")
	errClosed = errors.New("the connection is closed")
	errLost   = errors.New("the broker closed the connection")
)

// never is the number of reconnections. The client would make them silently, sending
// messages again and taking a producer's name back from a newer leader.
var never uint

// connection is the client of one source or sink. Its first failure ends it.
type connection struct {
	client pulsar.Client
	token  string

	life context.Context
	fail context.CancelCauseFunc
	// calls is held for reading by each call into the client, which panics if it is closed under one.
	calls  sync.RWMutex
	closed chan struct{}

	// The listener sets these.
	refusal atomic.Pointer[string]
	lastEnd atomic.Pointer[partitionEnd]
}

// connect runs open on a new connection. If that fails, the connection closes itself once
// the client, which takes no context, has given up: within requestTimeout.
func (c cluster) connect(ctx context.Context, open func(*connection) error) (*connection, error) {
	// The client would print a url that it cannot parse.
	if _, err := url.Parse(strings.Split(c.url(), ",")[0]); err != nil || c.url() == "" {
		return nil, errURL
	}
	token, err := c.token()
	if err != nil {
		return nil, err
	}
	secure, err := c.tls()
	if err != nil {
		return nil, err
	}
	conn := &connection{token: token, closed: make(chan struct{})}
	options := pulsar.ClientOptions{
		URL:                   c.url(),
		TLSConfig:             secure,
		ConnectionTimeout:     requestTimeout,
		OperationTimeout:      requestTimeout,
		KeepAliveInterval:     requestTimeout,
		ConnectionMaxIdleTime: -1,
		Logger:                listener{conn: conn},
		MetricsRegisterer:     prometheus.NewRegistry(),
	}
	if token != "" {
		options.Authentication = pulsar.NewAuthenticationToken(token)
	}
	conn.life, conn.fail = context.WithCancelCause(context.Background())
	conn.client, err = pulsar.NewClient(options)
	if err != nil {
		conn.fail(err)
		return nil, fmt.Errorf("%w: %w", errURL, err)
	}
	context.AfterFunc(conn.life, func() {
		defer close(conn.closed)
		conn.calls.Lock()
		defer conn.calls.Unlock()
		conn.client.Close()
	})
	if err := conn.call(ctx, func() error { return open(conn) }); err != nil {
		conn.fail(err)
		return nil, err
	}
	return conn, nil
}

// call runs work, and stops waiting for it when ctx or the connection ends.
func (c *connection) call(ctx context.Context, work func() error) error {
	done := make(chan error, 1)
	go func() {
		c.calls.RLock()
		defer c.calls.RUnlock()
		if c.life.Err() == nil {
			done <- work()
		}
	}()
	var err error
	select {
	case err = <-done:
	case <-ctx.Done():
		err = fmt.Errorf("no answer from the broker: %w", ctx.Err())
	case <-c.life.Done():
	}
	if c.life.Err() != nil {
		err = context.Cause(c.life)
	}
	if refusal := c.refusal.Load(); err != nil && refusal != nil {
		err = fmt.Errorf("%w: %s", err, *refusal)
	}
	if err != nil && c.token != "" && strings.Contains(err.Error(), c.token) {
		return errors.New(strings.ReplaceAll(err.Error(), c.token, "(the token)"))
	}
	return err
}

func (c *connection) Close() error {
	c.fail(errClosed)
	<-c.closed
	return nil
}
