package windows_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"replicator/internal/base/wire"
	"replicator/internal/fold/windows"
	"replicator/internal/journal/batch/batchtest"
	"replicator/internal/test/foldtest"
)

// story is a history with one replica that follows it, for the rule w over the stream s.
type story struct {
	*foldtest.History
	t   *testing.T
	r   *foldtest.Replica
	rng *rand.Rand
	ids int
}

func newStory(t *testing.T, replica func(testing.TB, []string) *foldtest.Replica) *story {
	h := foldtest.NewHistory(t, 2)
	h.Now = time.Date(2026, 1, 10, 0, 0, 0, 0, time.UTC)
	return &story{History: h, t: t, r: replica(t, h.Members), rng: batchtest.Rand(1)}
}

func (s *story) rule(settings, rule string) {
	s.Rules(0, settings+"\nwindows: {w: {stream: s, out_of_order: 1s, idle_after: 1s, "+rule+"}}")
	s.pass(time.Second)
	s.pass(time.Second)
}

func (s *story) pass(d time.Duration) {
	s.Advance(d)
	s.Settle()
	s.r.Take(s.Batches...)
	s.r.Drain()
}

func (s *story) event(subject string, at time.Time, data string) string {
	s.ids++
	return fmt.Sprintf(`{"specversion":"1.0","id":"%d","source":"test","type":"t","subject":%q,"time":%q,"data":%s}`, s.ids, subject, at.Format(time.RFC3339Nano), data)
}

// send settles one batch of the key k.
func (s *story) send(at time.Time, data ...string) {
	s.Publish(0, "s", each(data, func(d string) string { return s.event("k", at, d) })...)
	s.pass(time.Second)
}

func (s *story) restart() {
	s.r.Checkpoint()
	s.r.Crash(s.rng)
	s.pass(0)
}

func (s *story) expect(values ...string) {
	s.t.Helper()
	same(s.t, "the values", each(table(s.t, s.r, "w"), func(w wire.WindowResult) string { return string(w.Values) }), values)
}

func (s *story) expectOmitted(rejected, late uint64, unread ...string) {
	s.t.Helper()
	got := s.r.Windows.Omissions()[windows.RuleName("w")]
	same(s.t, "the rejected and the late", []uint64{got.LeftOut.Rejected, got.LeftOut.Late}, []uint64{rejected, late})
	same(s.t, "the unread", got.Unread, unread)
}
