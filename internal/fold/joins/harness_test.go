package joins_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"replicator/internal/fold"
	"replicator/internal/storage/keyspace"
	"replicator/internal/storage/store"
	"replicator/internal/test/foldtest"
)

// clicks joins the types "l" and "r" of one stream by data.k, with the given further settings.
func clicks(settings string) string {
	return `joins: {j: {left: {stream: s, types: [l], key: [data.k]}, right: {stream: s, types: [r], key: [data.k]}, ` + settings + "}}\n"
}

func eventAt(id, eventType string, at time.Time, data string) string {
	return fmt.Sprintf(`{"specversion":"1.0","id":%q,"source":"test","type":%q,"time":%q,"data":%s}`, id, eventType, at.Format(time.RFC3339Nano), data)
}

// output is an event of a join's stream, or of sys.late or sys.rejected.
type output struct {
	ID, Type, Subject, Homeregion string
	Time                          time.Time
	Data                          struct {
		Left, Right, Event struct{ ID, Originregion string }
		Replaces           []string
		Reason             string
	}
}

// String is "a+b" for a match, "a+" or "+b" for an unmatched event, and "a" for a report.
func (o output) String() string {
	if strings.HasPrefix(o.Type, "event.") {
		return o.Data.Event.ID
	}
	return o.Data.Left.ID + "+" + o.Data.Right.ID
}

func outputs(t *testing.T, r *foldtest.Replica, stream string) []output {
	t.Helper()
	all := make([]output, len(r.Derived(stream)))
	for i, raw := range r.Derived(stream) {
		if err := json.Unmarshal([]byte(raw), &all[i]); err != nil {
			t.Fatalf("%v: %s", err, raw)
		}
	}
	return all
}

// keysOf counts the keys that joins have in the store, which include one for each rule itself.
func keysOf(r *foldtest.Replica) (n int) {
	r.View(func(v fold.View) error {
		all := keyspace.Joins.Key()
		v.State.Scan(all, store.PrefixEnd(all), func(_, _ []byte) bool { n++; return true })
		return nil
	})
	return n
}

// story is a history of two regions, folded as it is written.
type story struct {
	*foldtest.History
	t       *testing.T
	replica *foldtest.Replica
	began   time.Time
}

func newStory(t *testing.T, document string) *story {
	h := foldtest.NewHistory(t, 2)
	s := &story{History: h, t: t, replica: foldtest.NewReplica(t, h.Members), began: h.Now}
	s.apply(document)
	return s
}

func (s *story) apply(document string) {
	s.Rules(0, document)
	s.Settle()
	s.pass(time.Second)
}

// pass moves the clock, and folds all that has happened.
func (s *story) pass(d time.Duration) {
	s.Advance(d)
	s.Settle()
	s.replica.Take(s.Batches...)
	s.replica.Drain()
}

// event's type is the first letter of its id, and its time counts from the story's beginning.
func (s *story) event(id, key string, at time.Duration) string {
	return eventAt(id, id[:1], s.began.Add(at), fmt.Sprintf(`{"k":%q}`, key))
}

func (s *story) publish(region int, events ...string) {
	s.Publish(region, "s", events...)
	s.pass(time.Millisecond)
}

func (s *story) restart() {
	s.replica.Checkpoint()
	s.replica.Trim()
	s.replica.Crash(rand.New(rand.NewPCG(1, 1)))
	s.pass(0)
}

func (s *story) expect(stream string, want ...string) []output {
	s.t.Helper()
	all := outputs(s.t, s.replica, stream)
	var got []string
	for _, o := range all {
		got = append(got, o.String())
	}
	if !slices.Equal(got, want) {
		s.t.Fatalf("%s holds %q, want %q", stream, got, want)
	}
	return all
}
