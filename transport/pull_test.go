package transport

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/test/bufconn"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const address = "example.com:1"

// serve runs a server in memory, and returns a client that reaches it whatever the address.
func serve(t *testing.T, s Server) Client {
	listener, served := bufconn.Listen(1<<16), make(chan error)
	go func() { served <- s.Serve(t.Context(), listener) }()
	t.Cleanup(func() {
		if err := <-served; err != nil {
			t.Error(err)
		}
	})
	return Client{Dial: func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) }}
}

func sending(batches ...[]byte) Handler {
	return func(_ context.Context, _ []byte, send func([]byte) error) error {
		for _, batch := range batches {
			if err := send(batch); err != nil {
				return err
			}
		}
		return nil
	}
}

func idle(ctx context.Context, _ []byte, _ func([]byte) error) error {
	<-ctx.Done()
	return ctx.Err()
}

func pullAll(t *testing.T, c Client, opts PullOptions) (batches [][]byte, err error) {
	err = c.Pull(t.Context(), address, opts, func(batch []byte) error {
		batches = append(batches, batch)
		return nil
	})
	return batches, err
}

func TestBatchesOfEverySizeArriveWholeAndInOrder(t *testing.T) {
	want := [][]byte{{1}, nil, bytes.Repeat([]byte{2}, MaxBatch), {3}}
	got, err := pullAll(t, serve(t, Server{Pull: sending(want...)}), PullOptions{})
	if err != nil || !slices.EqualFunc(got, want, bytes.Equal) {
		t.Errorf("got %d batches and %v, or other bytes", len(got), err)
	}
}

func TestPullKeepsToItsLimits(t *testing.T) {
	for name, opts := range map[string]PullOptions{
		"bytes":   {Limits: Limits{BytesPerSecond: 1000}},
		"batches": {Limits: Limits{EventsPerSecond: 10}},
		"events":  {Limits: Limits{BytesPerSecond: -1, EventsPerSecond: 50}, Events: func([]byte) int { return 5 }},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			got, err := pullAll(t, serve(t, Server{Pull: sending(slices.Repeat([][]byte{make([]byte, 100)}, 1000)...)}), opts)
			if took := time.Since(began); err != nil || len(got) != 1000 || took < 100*time.Second || took > 102*time.Second {
				t.Errorf("limited by %s, %d batches took %s: %v", name, len(got), took, err)
			}
		})
	}
}

func TestPullBacksOffUntilTheServerIsThere(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		up, began, failures := serve(t, Server{Pull: sending([]byte{1})}), time.Now(), 0
		late := Client{Dial: func(ctx context.Context, address string) (net.Conn, error) {
			if time.Since(began) < time.Minute {
				return nil, io.EOF // which must not pass for the end of the stream
			}
			return up.Dial(ctx, address)
		}}
		got, err := pullAll(t, late, PullOptions{Failed: func(error) { failures++ }})
		if err != nil || len(got) != 1 || failures < 20 || failures > 50 || time.Since(began) > time.Minute+MaxBackoff {
			t.Errorf("got %d batches and %v, after %d failures and %s", len(got), err, failures, time.Since(began))
		}
	})
}

func TestPullLeavesASilentConnectionAndKeepsAnIdleOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		up := serve(t, Server{Pull: idle})
		var dials atomic.Int32
		c := Client{Dial: func(ctx context.Context, address string) (net.Conn, error) {
			dial := dials.Add(1)
			if dial > 1 {
				return up.Dial(ctx, address)
			}
			near, far := net.Pipe()
			go io.Copy(io.Discard, far) //nolint:errcheck // it ends when near is closed
			return near, nil
		}}
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		err := c.Pull(ctx, address, PullOptions{}, func([]byte) error { return nil })
		if !errors.Is(err, context.DeadlineExceeded) || dials.Load() != 2 {
			t.Errorf("got %v after %d dials, want the deadline after 2", err, dials.Load())
		}
	})
}

func TestPullReturnsTheErrorOfTake(t *testing.T) {
	full := errors.New("full")
	err := serve(t, Server{Pull: sending([]byte{1}, []byte{2})}).Pull(t.Context(), address, PullOptions{}, func([]byte) error { return full })
	if !errors.Is(err, full) {
		t.Errorf("got %v", err)
	}
}

// certificates returns the two ends of TLS, with a certificate that is good for address.
func certificates() (server, client credentials.TransportCredentials) {
	s := httptest.NewTLSServer(nil)
	defer s.Close()
	roots := x509.NewCertPool()
	roots.AddCert(s.Certificate())
	return credentials.NewTLS(&tls.Config{Certificates: s.TLS.Certificates}), credentials.NewTLS(&tls.Config{RootCAs: roots})
}

func TestBatchesTravelOverTLS(t *testing.T) {
	server, client := certificates()
	c := serve(t, Server{Pull: sending([]byte{1}), Credentials: server})
	c.Credentials = client
	if got, err := pullAll(t, c, PullOptions{}); err != nil || len(got) != 1 {
		t.Errorf("got %d batches and %v", len(got), err)
	}
}

func TestPullGivesUpWhereTryingAgainCannotHelp(t *testing.T) {
	server, client := certificates()
	with := func(c Client, creds credentials.TransportCredentials) Client {
		c.Credentials = creds
		return c
	}
	for name, c := range map[string]Client{
		"a refusal":            serve(t, Server{Pull: func(context.Context, []byte, func([]byte) error) error { return Refuse("no") }}),
		"too large a batch":    serve(t, Server{Pull: sending(make([]byte, MaxBatch+1))}),
		"a foreign CA":         with(serve(t, Server{Pull: idle, Credentials: server}), credentials.NewTLS(&tls.Config{RootCAs: x509.NewCertPool()})),
		"a server without TLS": with(serve(t, Server{Pull: idle}), client),
	} {
		if _, err := pullAll(t, c, PullOptions{Failed: func(err error) { t.Fatalf("%s is tried again: %v", name, err) }}); !Refused(err) {
			t.Errorf("%s gives %v, want a refusal", name, err)
		}
	}
	long := PullOptions{Request: func() []byte { return make([]byte, maxRequest+1) }, Failed: func(err error) { t.Fatalf("too long a request is tried again: %v", err) }}
	if _, err := pullAll(t, serve(t, Server{Pull: idle}), long); !Refused(err) {
		t.Errorf("too long a request gives %v, want a refusal", err)
	}
	if err := (Client{}).Pull(t.Context(), "no port", PullOptions{}, func([]byte) error { return nil }); !Refused(err) {
		t.Errorf("an address without a port gives %v, want a refusal", err)
	}
}

func TestMissingArgumentsAreErrors(t *testing.T) {
	for name, err := range map[string]error{
		"handler":  Server{}.Serve(t.Context(), bufconn.Listen(1)),
		"listener": Server{Pull: idle}.Serve(t.Context(), nil),
		"take":     serve(t, Server{Pull: idle}).Pull(t.Context(), address, PullOptions{}, nil),
	} {
		if err == nil {
			t.Errorf("a missing %s is no error", name)
		}
	}
}

func TestAWatchGoesOnWhileBatchesWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sent atomic.Int64
		c := serve(t, Server{
			Pull: func(_ context.Context, _ []byte, send func([]byte) error) (err error) {
				for ; err == nil; sent.Add(1 << 10) {
					err = send(make([]byte, 1<<10))
				}
				return err
			},
			Watch: func(_ context.Context, request []byte, send func([]byte) error) error { return send(request) },
		})
		conn := c.Connect(t.Context(), address, 0, nil)
		defer conn.Close()
		conn.Pull(nil)
		synctest.Wait()
		watch := conn.Watch([]byte("beat"))
		synctest.Wait()
		if got, ok, err := watch.Next(); !ok || string(got) != "beat" || sent.Load() > 3*minWindow {
			t.Errorf("got %q and %v, with %d bytes of batches sent", got, err, sent.Load())
		}
		if _, _, err := watch.Next(); !errors.Is(err, io.EOF) {
			t.Errorf("a complete stream ends with %v", err)
		}
	})
}

func TestStreamsEndWithTheCauseOfTheirConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, end := context.WithCancelCause(t.Context())
		conn, cause := serve(t, Server{Pull: idle}).Connect(ctx, address, 0, nil), errors.New("moved")
		before := conn.Pull(nil)
		synctest.Wait()
		end(cause)
		conn.Close()
		for _, s := range []*Stream{before, conn.Pull(nil)} {
			if _, _, err := s.Next(); !errors.Is(err, cause) {
				t.Errorf("got %v", err)
			}
		}
	})
}

type refusingHealth struct {
	grpc_health_v1.UnimplementedHealthServer
}

func (refusingHealth) Check(context.Context, *grpc_health_v1.HealthCheckRequest) (*grpc_health_v1.HealthCheckResponse, error) {
	return nil, Refuse("no")
}

func TestOtherServicesShareTheListenerAndCanRefuse(t *testing.T) {
	for service, refused := range map[grpc_health_v1.HealthServer]bool{health.NewServer(): false, refusingHealth{}: true} {
		c := serve(t, Server{Pull: idle, Register: func(r grpc.ServiceRegistrar) { grpc_health_v1.RegisterHealthServer(r, service) }})
		err := c.Call(t.Context(), address, 0, func(conn grpc.ClientConnInterface) error {
			_, err := grpc_health_v1.NewHealthClient(conn).Check(t.Context(), new(grpc_health_v1.HealthCheckRequest))
			return err
		})
		if Refused(err) != refused || (err != nil) != refused {
			t.Errorf("%T gives %v", service, err)
		}
	}
}

func TestAHandlerMayReuseItsBufferAndEndWithEOF(t *testing.T) {
	var want []byte
	for i := range 200 {
		want = append(want, bytes.Repeat([]byte{byte(i)}, 4096)...)
	}
	c := serve(t, Server{Pull: func(_ context.Context, _ []byte, send func([]byte) error) error {
		file, buf := bytes.NewReader(want), make([]byte, 4096)
		for {
			n, err := file.Read(buf)
			if err != nil {
				return err
			}
			if err := send(buf[:n]); err != nil {
				return err
			}
		}
	}})
	got, err := pullAll(t, c, PullOptions{Failed: func(err error) { t.Fatalf("tried again after %v", err) }})
	if err != nil || !bytes.Equal(bytes.Join(got, nil), want) {
		t.Errorf("got %d batches and %v, or other bytes", len(got), err)
	}
}

func TestPullWrapsTheLastFailureWhenItsContextEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := serve(t, Server{Pull: func(context.Context, []byte, func([]byte) error) error { return fmt.Errorf("short file: %w", io.EOF) }})
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		var last error
		err := c.Pull(ctx, address, PullOptions{Failed: func(err error) { last = err }}, func([]byte) error { return nil })
		if !errors.Is(err, context.DeadlineExceeded) || last == nil || !errors.Is(err, last) {
			t.Errorf("got %v, want the deadline and %v", err, last)
		}
	})
}

func TestAClosedStreamGivesNoBatchAndIsNotComplete(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn := serve(t, Server{Pull: sending([]byte{1})}).Connect(t.Context(), address, 0, nil)
		first, second := conn.Pull(nil), conn.Pull(nil)
		synctest.Wait()
		wantEnded := func(s *Stream) {
			t.Helper()
			for range 2 {
				if _, ok, err := s.Next(); ok || err == nil || errors.Is(err, io.EOF) {
					t.Errorf("got %v and %v", ok, err)
				}
			}
		}
		first.Close()
		wantEnded(first)
		conn.Close()
		wantEnded(second)

		var zero Conn
		zero.Close()
		wantEnded(zero.Pull(nil))
		zero.Watch(nil).Close()
	})
}

func TestAServerWithoutAWatchHandlerRefusesAWatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn := serve(t, Server{Pull: idle}).Connect(t.Context(), address, 0, nil)
		defer conn.Close()
		watch := conn.Watch(nil)
		synctest.Wait()
		if _, _, err := watch.Next(); !Refused(err) {
			t.Errorf("got %v, want a refusal", err)
		}
	})
}
