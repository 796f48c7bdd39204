package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"replicator/client"
	"replicator/internal/node/localmesh"
	"replicator/internal/node/localmesh/meshtest"
)

const changed = "order.address_changed"

var regions = []string{"a", "b", "c"}

// shop is three regions, each with a carrier that knows nothing of the others'.
type shop struct {
	*testing.T
	mesh    *localmesh.Mesh
	clients map[string]*client.Client
	labels  string
}

func newShop(t *testing.T) *shop {
	s := &shop{T: t, mesh: meshtest.Start(t, regions...), clients: map[string]*client.Client{}, labels: t.TempDir()}
	for _, region := range regions {
		s.clients[region] = s.connect(region)
		s.must(os.Mkdir(filepath.Join(s.labels, region), 0o750))
	}
	rules, err := os.ReadFile("rules.yaml")
	s.must(err)
	_, err = s.clients["a"].ApplyRules(t.Context(), rules, client.ApplyOptions{})
	s.must(err)
	s.settle(s.write("a", "order.noted", "first", ""))
	return s
}

func (s *shop) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *shop) connect(region string, opts ...client.Option) *client.Client {
	c, err := client.New([]string{s.mesh.URL(region)}, opts...)
	s.must(err)
	s.Cleanup(c.Close)
	return c
}

// write publishes an event whose id follows from its content, and returns the cursor.
func (s *shop) write(region, kind, order, address string) string {
	e, err := client.Event{ID: kind + order + address, Source: "/shop", Type: kind, Subject: order, Data: address}.Encode()
	s.must(err)
	receipt, err := s.clients[region].Publish(s.Context(), stream, []json.RawMessage{e})
	s.must(err)
	return receipt.Cursor
}

// settle waits until every region has settled what a cursor covers.
func (s *shop) settle(cursor string) {
	for _, c := range s.clients {
		_, err := c.Read(s.Context(), stream, client.Query{Settled: true, After: cursor})
		s.must(err)
	}
}

func (s *shop) worker(region string, opts ...client.Option) *worker {
	return &worker{
		client: s.connect(region, opts...), ship: carrier(filepath.Join(s.labels, region)).ship,
		log: slog.New(slog.NewTextHandler(s.Output(), nil)), patience: 100 * time.Millisecond,
	}
}

func (s *shop) start(w *worker) {
	done := make(chan error)
	go func() { done <- w.run(s.Context()) }()
	s.Cleanup(func() {
		if err := <-done; !errors.Is(err, context.Canceled) {
			s.Errorf("a worker failed: %v", err)
		}
	})
}

// shipped lists the parcels of all carriers, as ORDER to ADDRESS.
func (s *shop) shipped() (parcels []string) {
	files, err := filepath.Glob(filepath.Join(s.labels, "*", "*.json"))
	s.must(err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		s.must(err)
		var l struct{ Order, Details string }
		s.must(json.Unmarshal(text, &l))
		parcels = append(parcels, l.Order+" to "+l.Details)
	}
	slices.Sort(parcels)
	return parcels
}

// wantShipped waits until the regions' workers have nothing left to do, and checks what they did.
func (s *shop) wantShipped(working []string, want ...string) {
	s.Helper()
	for _, region := range working {
		meshtest.Eventually(s, func() error {
			page, err := s.clients[region].Read(s.Context(), stream, client.Query{Consumer: "shipping-" + region, Settled: true, Home: true, Types: []string{placed}})
			if err == nil && len(page.Events) > 0 {
				err = fmt.Errorf("the worker in %s has yet to handle %s", region, page.Events[0])
			}
			return err
		})
	}
	if got := s.shipped(); !slices.Equal(got, want) {
		s.Errorf("shipped %q, want %q", got, want)
	}
}

func (s *shop) wantCompensations(region, after string, want ...string) {
	s.Helper()
	page, err := s.clients[region].Read(s.Context(), "sys.compensations", client.Query{Home: true, After: after})
	s.must(err)
	var got []string
	for _, text := range page.Events {
		var e write
		s.must(json.Unmarshal(text, &e))
		got = append(got, e.Type+" "+e.Subject)
	}
	if !slices.Equal(got, want) {
		s.Errorf("%s compensates %q, want %q", region, got, want)
	}
}

// claimGate holds a worker's first claim back, to let a test act between its read and its write.
type claimGate struct {
	once          sync.Once
	reached, open chan struct{}
}

func (g *claimGate) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method == http.MethodPost {
		g.once.Do(func() { close(g.reached) })
		select {
		case <-g.open:
		case <-r.Context().Done():
		}
	}
	return http.DefaultTransport.RoundTrip(r)
}

// untilClaim starts a worker, and returns when it has read an order and is about to claim it.
func (s *shop) untilClaim(region string) (proceed func()) {
	g := &claimGate{reached: make(chan struct{}), open: make(chan struct{})}
	s.start(s.worker(region, client.WithTransport(g)))
	select {
	case <-g.reached:
	case <-time.After(meshtest.Patience):
		s.Fatal("the worker made no claim")
	}
	return func() { close(g.open) }
}

func (s *shop) awaitClaim(region, order string) {
	meshtest.Eventually(s, func() error {
		key, err := s.clients[region].Key(s.Context(), stream, order, client.KeyQuery{})
		if err == nil && !strings.Contains(string(key.Event), dispatched) {
			err = fmt.Errorf("%s is at %s", order, key.Event)
		}
		return err
	})
}
