package webhook

import (
	"strings"
	"testing"
	"time"

	"replicator/internal/config"
	"replicator/internal/event"
)

func TestTheBackoffDoublesUpToItsLimit(t *testing.T) {
	for attempt, want := range map[int]time.Duration{1: time.Second, 2: 2 * time.Second, 9: 256 * time.Second, 10: maxBackoff, 1000: maxBackoff} {
		if got := backoff(attempt); got != want {
			t.Errorf("after attempt %d: got %s, want %s", attempt, got, want)
		}
	}
}

func TestAnAnswerIsSkippedOnlyWhereItWouldBeAnsweredWithoutEnd(t *testing.T) {
	answer := event.View([]byte(`{"type":"job.done","causationid":"1"}`))
	uncaused := event.View([]byte(`{"type":"job.done"}`))
	answering := &Endpoint{Webhook: config.Webhook{Answer: true}}
	naming := &Endpoint{Webhook: config.Webhook{Answer: true, Group: config.Group{Types: []string{"job.done"}}}}
	if !answering.skips(&answer) || answering.skips(&uncaused) || naming.skips(&answer) || new(Endpoint).skips(&answer) {
		t.Error("only a webhook with `answer` and no `types` may skip, and only an answer")
	}
}

func TestSettingsThatNoGroupCanHaveAreRefused(t *testing.T) {
	for want, group := range map[string]config.Group{"`lease`": {Lease: time.Millisecond}, "`types`": {Types: []string{""}}} {
		e := &Endpoint{Webhook: config.Webhook{Name: "hook", Stream: "s", Group: group}}
		if err := e.CheckGroup(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
