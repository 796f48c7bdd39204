package client_test

import (
	"errors"
	"net/http"
	"testing"
	"time"

	"replicator/client"
	"replicator/internal/node/localmesh/meshtest"
)

func TestRulesAreAppliedOnceAndReadBack(t *testing.T) {
	c, err := client.New([]string{meshtest.Start(t, "a").URL("a")})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	for _, state := range []string{client.RulesDryRun, client.RulesApplied, client.RulesUnchanged} {
		change, err := c.ApplyRules(t.Context(), []byte("retention: 48h"), client.ApplyOptions{DryRun: state == client.RulesDryRun, Timeout: time.Minute})
		if err != nil || change.State != state {
			t.Fatalf("got %+v, %v; want %s", change, err, state)
		}
	}
	_, err = c.ApplyRules(t.Context(), []byte("retention: soon"), client.ApplyOptions{})
	if refused, ok := errors.AsType[*client.Error](err); !ok || refused.Status != http.StatusBadRequest {
		t.Errorf("wrong rules: %v", err)
	}
	if got, err := c.Rules(t.Context()); err != nil || got.Version != 1 || string(got.Document) != `{"retention":"2d","dedup_window":"2d"}` {
		t.Errorf("got version %d, %s, %v", got.Version, got.Document, err)
	}
}
