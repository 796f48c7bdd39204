package client_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"syscall"
	"testing"

	"replicator/client"
)

// mock is a network of handlers by host name. It uses no socket, so tests of
// waits can run on synctest's clock.
type mock map[string]http.HandlerFunc

func (m mock) RoundTrip(r *http.Request) (*http.Response, error) {
	handler := m[r.URL.Host]
	if handler == nil {
		return nil, syscall.ECONNREFUSED
	}
	w := httptest.NewRecorder()
	handler(w, r)
	if r.Context().Err() != nil {
		return nil, r.Context().Err()
	}
	return w.Result(), nil
}

// client returns a client for the hosts a and b, in that order.
func (m mock) client(t *testing.T, opts ...client.Option) *client.Client {
	t.Helper()
	c, err := client.New([]string{"a", "b"}, append(opts, client.WithTransport(m))...)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func refuse(w http.ResponseWriter, status int, detail string) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"detail": %q}`, detail)
}

// accept answers a publish with the last id as the cursor, and returns the ids.
func accept(w http.ResponseWriter, r *http.Request) (ids []string) {
	var events []struct{ ID string }
	if err := json.NewDecoder(r.Body).Decode(&events); err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return nil
	}
	for _, e := range events {
		ids = append(ids, e.ID)
	}
	fmt.Fprintf(w, `{"accepted": %d, "cursor": %q}`, len(ids), ids[len(ids)-1])
	return ids
}

func accepting(w http.ResponseWriter, r *http.Request) { accept(w, r) }

func silent(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func event(n int) client.Event { return client.Event{ID: fmt.Sprint(n), Source: "/test", Type: "t"} }

var oneEvent = []json.RawMessage{[]byte(`{"id": "1"}`)}
