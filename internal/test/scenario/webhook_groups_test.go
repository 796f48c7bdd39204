package scenario

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"replicator/client"
	"replicator/internal/node"
)

func TestAWebhooksDeadLetterIsListedAndSentAgain(t *testing.T) {
	var mended atomic.Bool
	s := newService(t).listen(func(w http.ResponseWriter, r *http.Request, e json.RawMessage) {
		if fields(e, "id") == "x1" && !mended.Load() {
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		}
	})
	m := start(t, "a", s.webhooks("name: hook, stream: s, max_deliveries: 3, dead_letter: unposted"))
	m.publish("a", "s", lettered("x1", "x2"))
	m.hurry(s.has("x1", "x1", "x1", "x2"))
	wantIDs(t, "posts", s.got("id"), "x1", "x1", "x1", "x2")
	m.eventually(m.alarmed("a", "group-dead-letters", "webhook.hook"))
	m.operate("a", "dead-letters s webhook.hook", 0, "307", "redirects are not followed")
	wantIDs(t, "copies", column(m.raw("a", "unposted", client.Query{}), "data.event.id"), "x1")
	_, err := m.clients["a"].SetGroup(t.Context(), client.GroupRef{Stream: "s", Name: "webhook.hook"}, client.GroupSettings{Types: []string{"other"}})
	wantRefusal(t, err, 400, "the region's file")

	mended.Store(true)
	m.operate("a", "resend s webhook.hook --all", 0)
	m.eventually(m.webhookIs("a", "up", 2, 3))
	m.eventually(m.healthy)
	must(t, s.has("x1", "x1", "x1", "x2", "x1")())
	posts := s.received()
	wantIDs(t, "the key of the event sent again", posts[4].header.Values("Idempotency-Key"), posts[0].header.Get("Idempotency-Key"))
}

func TestAWebhooksGroupOutlastsARestartAndFollowsTheFile(t *testing.T) {
	s := newService(t).listen(nil)
	var file atomic.Value
	file.Store(s.webhooks("name: hook, stream: s, types: [t], max_deliveries: 9"))
	m := start(t, "a", func(o *node.Options) { file.Load().(tune)(o) })
	restart := func(settings ...string) {
		file.Store(s.webhooks(settings...))
		must(t, m.Restart("a"))
	}
	g := m.group("a", "s", "webhook.hook")
	m.publish("a", "s", slices.Concat(keyedWrite("other", "u", "k", ""), keyedWrite("first", "t", "k", "")))
	m.eventually(s.has("first"))
	m.eventually(g.finished)

	restart("name: hook, stream: s, order: settled")
	m.publish("a", "s", keyedWrite("second", "t", "k", ""))
	m.eventually(m.alarmed("a", "webhook-blocked", "hook", "cannot change"))
	m.eventually(m.webhookIs("a", "blocked", 0, 0))

	restart()
	m.hurry(m.alarmed("a", "webhook-blocked", "webhook.hook of s"))

	restart("name: hook, stream: s")
	m.eventually(m.webhookIs("a", "up", 1, 0))
	m.publish("a", "s", keyedWrite("third", "u", "k", ""))
	m.eventually(s.has("first", "second", "third"))
	if got := g.describe(); got.MaxDeliveries != 5 {
		t.Errorf("the group is %+v", got)
	}

	must(t, m.clients["a"].DeleteGroup(t.Context(), g.GroupRef))
	m.eventually(s.has("first", "second", "third", "other", "first", "second", "third"))
	m.hurry(m.healthy)
}

func TestAnHeirsWebhookPostsWhatARemovedRegionHadLeft(t *testing.T) {
	s, lost := newService(t).listen(nil), newService(t)
	lost.listen(func(w http.ResponseWriter, r *http.Request, e json.RawMessage) {
		if fields(e, "id") == "under-way" {
			<-r.Context().Done()
		}
	})
	const hook = "name: hook, stream: s, scope: home, timeout: 10m"
	here, there := s.webhooks(hook), lost.webhooks(hook, "name: extra, stream: t")
	files := map[string]tune{"a": here, "b": here, "c": there}
	m := start(t, "a b c", func(o *node.Options) { files[o.Config.Name](o) })
	m.publish("a", "s", lettered("own"))
	m.publish("c", "s", lettered("up-first", "under-way", "unsent"))
	m.eventually(lost.has("up-first", "under-way"))
	m.eventually(s.has("own"))
	m.eventually(func() error {
		_, err := m.clients["c"].Group(t.Context(), client.GroupRef{Stream: "t", Name: "webhook.extra"})
		return err
	})
	m.lose()
	m.eventually(s.has("own", "under-way", "unsent"))
	wantIDs(t, "the heir's posts", s.got("id"), "own", "under-way", "unsent")
	m.hurry(m.alarmed("a", "webhook-blocked", "webhook.extra of t"))
}

func TestAWebhookHoldsNothingPastRetention(t *testing.T) {
	s := newService(t)
	m := start(t, "a", segmentSize(4<<10), s.webhooks("name: hook, stream: s, max_deliveries: 1"))
	m.retain(10 * time.Second)
	m.publish("a", "s", lettered("x1", "x2"))
	m.eventually(m.webhookIs("a", "down", 0, 1))
	filler := 0
	m.hurry(func() error {
		filler++
		m.publish("a", "filler", bulky(500, fmt.Sprint(filler)))
		return m.trimmed("a", "s")()
	})
	m.hurry(m.alarmed("a", "group-gap", "webhook.hook"))
	m.hurry(m.group("a", "s", "webhook.hook").finished)
	s.listen(nil)
	m.publish("a", "s", lettered("x3"))
	m.hurry(s.has("x3"))
	m.eventually(m.webhookIs("a", "up", 1, 1))
}

func TestAWebhookAcknowledgesNoCommandWhoseAnswerItCannotStore(t *testing.T) {
	var maxDisk atomic.Int64
	maxDisk.Store(8 << 20)
	s := newService(t)
	m := start(t, "a", s.webhooks("name: hook, stream: s, max_deliveries: 1, answer: true"), func(o *node.Options) { o.Config.MaxDisk = maxDisk.Load() })
	m.publish("a", "s", events("command"))
	m.eventually(m.webhookIs("a", "down", 0, 1))
	filler := 0
	m.eventually(func() error {
		filler++
		_, err := m.clients["a"].Publish(t.Context(), "filler", bulky(200_000, fmt.Sprint(filler)))
		return unless(err != nil, "the disk has room")
	})
	s.listen(func(w http.ResponseWriter, _ *http.Request, _ json.RawMessage) {
		_, _ = w.Write(bulky(700_000, "body")[0])
	})
	m.hurry(m.alarmed("a", "webhook-blocked", "hook", "store an answer"))
	m.pass(12 * time.Second)
	must(t, s.has("command")())

	maxDisk.Store(0)
	must(t, m.Restart("a"))
	m.eventually(m.webhookIs("a", "up", 1, 0))
	must(t, s.has("command", "command")())
	wantIDs(t, "answers", column(m.raw("a", "s", client.Query{Types: []string{"test.done"}}), "causationid"), "command")
}
