package scenario

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"replicator/client"
)

// delivered is an event as a feed gives it.
type delivered struct {
	ID, Type, Subject, OriginRegion string
	Stamp                           time.Time
	Data                            json.RawMessage
}

func idsOf(events []delivered) []string {
	ids := make([]string, len(events))
	for i, e := range events {
		ids[i] = e.ID
	}
	return ids
}

// numbered returns the ids prefix-0 to prefix-(n-1).
func numbered(prefix string, n int) []string {
	ids := make([]string, n)
	for i := range ids {
		ids[i] = fmt.Sprintf("%s-%d", prefix, i)
	}
	return ids
}

// eventWith returns an event with further attributes, as names and values in turn.
func eventWith(id string, attributes ...string) json.RawMessage {
	e := map[string]string{"specversion": "1.0", "id": id, "source": "test", "type": "test"}
	for pair := range slices.Chunk(attributes, 2) {
		e[pair[0]] = pair[1]
	}
	raw, _ := json.Marshal(e) // a map of strings always encodes
	return raw
}

func events(ids ...string) []json.RawMessage { return bulky(0, ids...) }

// bulky returns events with size bytes each that compression cannot shrink.
func bulky(size int, ids ...string) []json.RawMessage {
	list := make([]json.RawMessage, len(ids))
	for i, id := range ids {
		var seed [32]byte
		copy(seed[:], id)
		noise := make([]byte, size)
		_, _ = rand.NewChaCha8(seed).Read(noise) // it never fails
		list[i] = eventWith(id, "data", base64.StdEncoding.EncodeToString(noise))
	}
	return list
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func unless(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

func containsAll(text string, words []string) bool {
	return !slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(text, w) })
}

func wantIDs(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if slices.Equal(got, want) {
		return
	}
	i := 0
	for i < min(len(got), len(want)) && got[i] == want[i] {
		i++
	}
	t.Fatalf("%s: got %d events, want %d; from index %d got %q, want %q", what, len(got), len(want), i, got[i:min(i+5, len(got))], want[i:min(i+5, len(want))])
}

func sorted(ids []string) []string { return slices.Sorted(slices.Values(ids)) }

func wantReceipt(t *testing.T, got client.Receipt, accepted, duplicates int) {
	t.Helper()
	if got.Accepted != accepted || got.Duplicates != duplicates {
		t.Fatalf("got %d accepted and %d duplicates, want %d and %d", got.Accepted, got.Duplicates, accepted, duplicates)
	}
}

func wantRefusal(t *testing.T, err error, status int, words ...string) {
	t.Helper()
	if refusal, ok := errors.AsType[*client.Error](err); !ok || refusal.Status != status || !containsAll(refusal.Detail, words) {
		t.Fatalf("got %v, want status %d with %q", err, status, words)
	}
}
