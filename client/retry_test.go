package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"replicator/client"
)

func TestFailsOverAndStays(t *testing.T) {
	for name, broken := range map[string]http.HandlerFunc{
		"silent":       silent,
		"busy":         func(w http.ResponseWriter, _ *http.Request) { refuse(w, 429, "full") },
		"proxy":        func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusGatewayTimeout) },
		"not a region": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") },
	} {
		synctest.Test(t, func(t *testing.T) {
			tries := 0
			c := mock{"a": func(w http.ResponseWriter, r *http.Request) { tries++; broken(w, r) }, "b": accepting}.client(t)
			for range 2 {
				if receipt, err := c.Publish(t.Context(), "s", oneEvent); err != nil || receipt.Accepted != 1 {
					t.Errorf("%s: %+v, %v", name, receipt, err)
				}
			}
			if tries != 1 {
				t.Errorf("%s: the broken server was tried %d times", name, tries)
			}
		})
	}
}

func TestHonoursRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var tries []time.Time
		c := mock{"a": func(w http.ResponseWriter, r *http.Request) {
			tries = append(tries, time.Now())
			if len(tries) > 1 {
				accept(w, r)
				return
			}
			w.Header().Set("Retry-After", "7")
			refuse(w, 503, "starting")
		}}.client(t)
		if _, err := c.Publish(t.Context(), "s", oneEvent); err != nil {
			t.Fatal(err)
		}
		if gap := tries[1].Sub(tries[0]); gap < 7*time.Second {
			t.Errorf("came back after %v", gap)
		}
	})
}

func TestBacksOffThenNamesEveryFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tries := 0
		began := time.Now()
		c := mock{"b": func(w http.ResponseWriter, _ *http.Request) { tries++; refuse(w, 503, "no leader") }}.client(t)
		_, err := c.Publish(t.Context(), "s", oneEvent)
		if !errors.Is(err, syscall.ECONNREFUSED) || !strings.Contains(err.Error(), "http://a: ") {
			t.Errorf("the failure of a is missing from %v", err)
		}
		refused, ok := errors.AsType[*client.Error](err)
		if !ok || *refused != (client.Error{Server: "http://b", Status: 503, Detail: "no leader"}) || !strings.Contains(err.Error(), refused.Detail) {
			t.Errorf("the refusal of b is missing from %v", err)
		}
		if took := time.Since(began); took < 28*time.Second || took > 30*time.Second || tries < 15 || tries > 40 {
			t.Errorf("%d tries in %v", tries, took)
		}
	})
}

func TestRefusalsAreNotRepeated(t *testing.T) {
	for _, status := range []int{307, 400, 410, 413, 504} {
		c := mock{"a": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "http://b/")
			refuse(w, status, "why")
		}, "b": accepting}.client(t)
		_, err := c.Publish(t.Context(), "s", oneEvent, client.WithAck(client.AckAll))
		if got, ok := errors.AsType[*client.Error](err); !ok || *got != (client.Error{Server: "http://a", Status: status, Detail: "why"}) {
			t.Errorf("%d: got %v", status, err)
		}
	}
}

func TestAfterIsTriedInAnotherRegion(t *testing.T) {
	c := mock{"a": func(w http.ResponseWriter, _ *http.Request) { refuse(w, 504, "not held here") }, "b": accepting}.client(t)
	if _, err := c.Publish(t.Context(), "s", oneEvent, client.WithAfter("x")); err != nil {
		t.Error(err)
	}
}

func TestAWaitThatWasAskedForIsNotSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := mock{"a": func(w http.ResponseWriter, r *http.Request) {
			time.Sleep(59 * time.Second)
			if r.URL.RawQuery == "ack=remote&timeout=1m0s" {
				accept(w, r)
			}
		}}.client(t)
		if _, err := c.Publish(t.Context(), "s", oneEvent, client.WithAck(client.AckRemote), client.WithPublishTimeout(time.Minute)); err != nil {
			t.Error(err)
		}
	})
}

func TestNoticesAnAnswerThatStalls(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, `{"events": [`)
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}))
	defer server.Close()
	c, _ := client.New([]string{server.URL}, client.WithRetryFor(0), client.WithSilenceLimit(100*time.Millisecond))
	if _, err := c.Read(t.Context(), "s", client.Query{}); !errors.Is(err, client.ErrSilent) {
		t.Errorf("got %v", err)
	}
}

func TestFollowCarriesItsCursorPastASilentServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		backAt := time.Now().Add(time.Hour)
		c := mock{
			"a": func(w http.ResponseWriter, r *http.Request) {
				if r.FormValue("consumer") != "me" {
					silent(w, r)
				}
				fmt.Fprint(w, `{"events": [1], "cursor": "one"}`)
			},
			"b": func(w http.ResponseWriter, r *http.Request) {
				if time.Now().Before(backAt) {
					refuse(w, 503, "down")
					return
				}
				fmt.Fprintf(w, `{"events": [%q], "cursor": "two"}`, r.URL.RawQuery)
			},
		}.client(t)
		var got []string
		for page, err := range c.Follow(ctx, "s", client.Query{Consumer: "me"}) {
			got = append(got, fmt.Sprintf("%s %v", page.Events, errors.Is(err, context.Canceled)))
			if len(got) == 2 {
				cancel()
			}
		}
		if want := `[1] false, ["cursor=one&wait=5s"] false, [] true`; strings.Join(got, ", ") != want {
			t.Errorf("got %s; want %s", got, want)
		}
	})
}

func TestBadInputIsRefusedBeforeSending(t *testing.T) {
	c := mock{"a": accepting}.client(t)
	if _, err := c.Publish(t.Context(), "s", []json.RawMessage{[]byte(`{"id":"1"},{"id":"2"}`)}); err == nil || !strings.Contains(err.Error(), "event 1 of 1") {
		t.Errorf("two events as one: %v", err)
	}
	for _, servers := range [][]string{nil, {""}, {"ftp://a"}, {"http://a?x"}, {"http://me:secret@a"}} {
		if _, err := client.New(servers); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("New(%q): %v", servers, err)
		}
	}
}
