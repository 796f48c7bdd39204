package metrics_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"replicator/client"
	"replicator/internal/base/alarm"
	"replicator/internal/node/localmesh/meshtest"
)

func TestEventsAreCountedOnceInEachRegion(t *testing.T) {
	t.Parallel()
	m := meshtest.Start(t, "a", "b")
	a, b := at(t, m.URL("a")), at(t, m.URL("b"))
	a.apply("streams: {orders: {conflicts: {policy: manual}}, carts: {conflicts: {policy: last-writer-wins}}}")
	b.shows(`conflicts_opened_total{stream="orders"} = 0`, `open_conflicts{stream="orders"} = 0`, `link_state{peer="a",state="up"} = 1`)
	for _, code := range alarm.Codes {
		b.shows(fmt.Sprintf(`alarms{code=%q} = 0`, code))
	}

	m.Partition("a", "b")
	for _, s := range []site{a, b} {
		s.publish("orders", s.url, "")
		s.publish("carts", s.url, "")
		s.publish("plain", "twin", "")
	}
	a.publish("plain", "twin", "")
	a.shows(`published_events_total{stream="plain"} = 1`, `duplicate_events_total{stream="plain"} = 1`, `unsettled_events = 3`,
		`link_state{peer="b",state="down"} = 1`, `link_state{peer="b",state="up"} = 0`, `link_lag_seconds{peer="b"} > 0`,
		`time_in_queue_seconds{consumer="link:b",stream=""} > 0`)

	m.Heal()
	b.shows(`replicated_events_total{origin="a"} = 3`, `duplicate_events_total{stream="plain"} = 0`, `link_received_bytes_total{peer="a"} > 0`)
	for _, s := range []site{a, b} {
		s.shows(`settled_events_total{stream="plain"} = 1`, `twin_events_total{stream="plain"} = 1`, `settled_events_total{stream="orders"} = 2`,
			`conflicts_opened_total{stream="orders"} = 1`, `open_conflicts{stream="orders"} = 1`, `conflicts_resolved_total{stream="orders"} = 0`,
			`conflicts_resolved_total{stream="carts"} = 1`, `open_conflicts{stream="carts"} = 0`,
			`unsettled_events = 0`, `ready = 1`, `scrape_complete = 1`, `members = 2`, `fsync_duration_seconds_count{log="journal"} > 2`)
	}
}

func TestATooLateEventIsReportedAndCounted(t *testing.T) {
	t.Parallel()
	a := at(t, meshtest.Start(t, "a").URL("a"))
	a.apply("windows: {usage: {stream: usage, tumbling: 1m, out_of_order: 0s, lateness: 6h, aggregates: {n: sum(data.n)}}}")
	a.shows(`late_events_total{rule="usage"} = 0`)
	now := time.Now().Add(-time.Second).Truncate(time.Second)
	use := func(id string, ago time.Duration, n string) client.Receipt {
		return a.publish("usage", id, fmt.Sprintf(`,"time":%q,"data":{"n":%s}`, now.Add(-ago).Format(time.RFC3339), n))
	}
	use("timely", 5*time.Hour, "1")
	use("now", 0, "1")
	a.shows(fmt.Sprintf(`watermark_timestamp_seconds{rule="usage"} > %d`, now.Unix()-1), `member_idle{member="a",rule="usage"} = 0`)
	use("seven", 7*time.Hour, "10")
	use("five", 5*time.Hour, "100")
	last := use("garbled", 0, `"many"`)
	late := must(a.Read(t.Context(), "sys.late", client.Query{After: last.Cursor})).Events
	if len(late) != 1 || !strings.Contains(string(late[0]), `"seven"`) {
		t.Errorf("sys.late holds %s", late)
	}
	revised := must(a.Windows(t.Context(), "usage", client.WindowsQuery{})).Results[0]
	if n, _ := revised.Values.Get("n"); n != "101" {
		t.Errorf("the earliest window is %+v with %s", revised, n)
	}
	a.shows(`late_events_total{rule="usage"} = 1`, `rejected_events_total{rule="usage"} = 1`)
}

func TestSagasAreCountedByTheirHome(t *testing.T) {
	t.Parallel()
	m := meshtest.Start(t, "a", "b")
	a, b := at(t, m.URL("a")), at(t, m.URL("b"))
	a.apply(`sagas:
  good: {start: {stream: go, type: t}, steps: [{name: one, stream: work, command: succeed, timeout: 1h}]}
  bad: {start: {stream: go, type: t}, steps: [{name: one, stream: work, command: fail, timeout: 1h}]}`)
	ctx, stop := context.WithCancel(t.Context())
	var working sync.WaitGroup
	defer working.Wait()
	defer stop()
	working.Go(func() {
		_ = a.Work(ctx, client.Worker{Stream: "work", Region: "a", Handlers: map[string]client.Handler{
			"succeed": func(context.Context, client.Command) (any, error) { return "done", nil },
			"fail":    func(context.Context, client.Command) (any, error) { return nil, client.ErrFailed },
		}})
	})
	a.publish("go", "1", "")
	a.shows(`sagas_started_total{saga="good"} = 1`, `sagas_completed_total{saga="good"} = 1`, `sagas_compensated_total{saga="good"} = 0`,
		`sagas_started_total{saga="bad"} = 1`, `sagas_completed_total{saga="bad"} = 0`, `sagas_compensated_total{saga="bad"} = 1`, `stuck_sagas = 0`)
	meshtest.Eventually(t, func() error {
		if s, err := b.Saga(t.Context(), "good", "k"); err != nil || s.State != "completed" {
			return errors.Join(err, errors.New("b has yet to hear of its end"))
		}
		return nil
	})
	b.shows(`sagas_started_total{saga="good"} = 0`, `sagas_completed_total{saga="good"} = 0`)
}

func TestClientsCannotChooseTheLabelsOfRequests(t *testing.T) {
	t.Parallel()
	a := at(t, meshtest.Start(t, "a").URL("a"))
	a.publish("one", "1", "")
	a.publish("two", "1", "")
	a.ask("GET", "/invented")
	a.ask("INVENTED", "/healthz")
	a.shows(`http_requests_total{code="200",method="POST",route="/v1/streams/{stream}/events"} = 2`,
		`http_request_duration_seconds_count{method="POST",route="/v1/streams/{stream}/events"} = 2`,
		`http_requests_total{code="404",method="GET",route="_other"} = 1`, `http_requests_total{code="405",method="_other",route="/healthz"} = 1`)
}

func TestAStandbyAnswers(t *testing.T) {
	t.Parallel()
	m := meshtest.Start(t, "a")
	if err := m.Admit("b"); err != nil {
		t.Fatal(err)
	}
	at(t, m.URL("b")).shows(`ready = 0`, `alarms{code="standby"} = 1`, `alarms{code="link-down"} = 0`, `node_info{node="",region="b"} = 1`)
}

// A leader that loses its majority opens its region anew, and folds again from its checkpoint.
func TestCountersOutlastARegion(t *testing.T) {
	t.Parallel()
	var leader *member
	var followers []*member
	for _, m := range startCluster(t, nil) {
		m.shows(`raft_voters = 3`, `raft_reachable_nodes = 3`, `raft_has_leader = 1`, `ready = 1`)
		if samples(m.scrape())["raft_leader"] == 1 {
			leader = m
		} else {
			followers = append(followers, m)
		}
	}
	leader.apply("windows: {w: {stream: s, tumbling: 1m, aggregates: {n: sum(data.n)}}}")
	leader.publish("s", "1", `,"data":{"n":"many"}`)
	leader.shows(`fsync_duration_seconds_count{log="raft"} > 0`, `disk_share_free_bytes > 0`)
	counts := []string{`published_events_total{stream="s"} = 1`, `settled_events_total{stream="s"} = 1`, `rejected_events_total{rule="w"} = 1`}
	leader.shows(counts...)
	for _, m := range followers {
		m.shows(counts[1:]...)
		if _, counted := samples(m.scrape())[`published_events_total{stream="s"}`]; counted {
			t.Error("a follower has counted the publish too")
		}
	}
	for _, m := range followers {
		_ = m.node.Stop() // the cleanup reports it
	}
	leader.shows(`raft_leader = 0`, `ready = 0`, `alarms{code="no-leader"} = 1`, `scrape_complete = 1`)
	followers[0].start(t)
	leader.publish("later", "1", "")
	leader.shows(append(counts, `settled_events_total{stream="later"} = 1`)...)
}
