package api_test

import (
	"bufio"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"replicator/client"
	"replicator/internal/event"
	"replicator/internal/node/localmesh/meshtest"
)

func TestAFeedFollowsItsParameters(t *testing.T) {
	m := meshtest.Start(t, "a", "b")
	a, b := feedOf(m.URL("a"), "s"), feedOf(m.URL("b"), "s")
	if body := send(t, "GET", a, "").body; !strings.HasPrefix(body, `{"events":[],"cursor":"`) {
		t.Errorf("an empty stream is %s", body)
	}
	publish(t, a+"?ack=all",
		cloudEvent("1", `"subject":"x"`, `"data":0.10000000000000000001`),
		strings.Replace(cloudEvent("2", `"subject":"y"`), `"t"`, `"u"`, 1),
		cloudEvent("3", `"subject":"x"`, `"homeregion":"b"`))
	first := wantIDs(t, b+"?limit=2", "1 2")
	if e := first.Events[0]; string(e["data"]) != "0.10000000000000000001" || string(e["originregion"]) != `"a"` || string(e["time"]) != string(e["stamp"]) {
		t.Errorf("delivered %s", e)
	}
	end := wantIDs(t, a+"?cursor="+first.Cursor, "3")
	wantIDs(t, a+"?wait=10ms&cursor="+end.Cursor, "")
	wantIDs(t, a+"?types=u,v", "2")
	wantIDs(t, a+"?types=u&types=t&cursor=", "1 2 3")
	wantIDs(t, b+"?scope=home", "3")
	var parts []string
	for shard := range 3 {
		parts = append(parts, strings.Fields(read(t, fmt.Sprintf("%s?shard=%d/3", a, shard)).ids())...)
	}
	slices.Sort(parts)
	if strings.Join(parts, " ") != "1 2 3" {
		t.Errorf("the shards hold %v", parts)
	}

	last := publish(t, b, cloudEvent("4"))
	wantIDs(t, a+"?order=settled&after="+last.Cursor, "1 2 3 4")
	wantProblem(t, send(t, "GET", a+"?order=settled&cursor="+first.Cursor, ""), 400, "cursor")
}

// A reader looks once more when its wait ends, so only a wait beyond the test's patience shows a lost wake-up.
func TestAWaitingReaderIsWokenByItsNextEvent(t *testing.T) {
	t.Parallel()
	m := meshtest.Start(t, "a", "b")
	decoded[any](t, send(t, "PUT", m.URL("a")+"/v1/rules", "windows: {w: {stream: s, tumbling: 1m, aggregates: {n: sum(data)}}}"))
	c, err := client.New([]string{m.URL("b")})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	for n, r := range []struct {
		stream  string
		settled bool
	}{{"s", false}, {"s", true}, {"sys.rejected", true}} {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		defer cancel()
		after := publish(t, feedOf(m.URL("a"), "s"), cloudEvent(fmt.Sprint(n), `"data":"no number"`)).Cursor
		got, err := c.Read(ctx, r.stream, client.Query{Settled: r.settled, After: after})
		// The event must cross a link and two disks, so in some round the reader is waiting first.
		for round := 0; round < 5 && err == nil; round++ {
			var reader sync.WaitGroup
			reader.Go(func() {
				got, err = c.Read(ctx, r.stream, client.Query{Settled: r.settled, Cursor: got.Cursor, Wait: 5 * time.Minute})
			})
			publish(t, feedOf(m.URL("a"), "s"), cloudEvent(fmt.Sprint(n, "-", round), `"data":"no number"`))
			reader.Wait()
		}
		if err != nil || len(got.Events) != 1 {
			t.Fatalf("a reader of %+v got %d events: %v", r, len(got.Events), err)
		}
	}
}

func TestAConsumerKeepsItsCursor(t *testing.T) {
	base := meshtest.Start(t, "a").URL("a")
	feed, consumer := feedOf(base, "s"), base+"/v1/streams/s/consumers/billing"
	publish(t, feed, cloudEvent("1"), cloudEvent("2"))
	cursor := read(t, feed+"?limit=1").Cursor
	for _, a := range []answer{send(t, "PUT", consumer, `{"cursor":"`+cursor+`"}`), send(t, "GET", consumer, "")} {
		if decoded[page](t, a).Cursor != cursor {
			t.Errorf("got %s, want the cursor %s", a.body, cursor)
		}
	}
	wantIDs(t, feed+"?consumer=billing", "2")
	decoded[struct{}](t, send(t, "DELETE", consumer, ""))
	wantProblem(t, send(t, "GET", consumer, ""), 404, "billing")
}

// nextMessage returns the fields of the next server-sent event that has data.
func nextMessage(t *testing.T, lines *bufio.Scanner) map[string]string {
	t.Helper()
	fields := map[string]string{}
	for lines.Scan() {
		if lines.Text() == "" && fields["data"] != "" {
			return fields
		}
		name, value, _ := strings.Cut(lines.Text(), ": ")
		fields[name] = value
	}
	t.Fatalf("the stream ended: %v", lines.Err())
	return nil
}

func TestAFeedCanBeFollowedAsServerSentEvents(t *testing.T) {
	url := feedOf(meshtest.Start(t, "a").URL("a"), "s")
	start := url + "?cursor=" + read(t, url).Cursor
	next := func(lines *bufio.Scanner, want string) (cursor string) {
		t.Helper()
		message := nextMessage(t, lines)
		if e, err := event.Parse([]byte(message["data"])); err != nil || string(e.ID()) != want {
			t.Fatalf("got %v, want event %s (%v)", message, want, err)
		}
		return message["id"]
	}

	resp := open(t, "GET", start, nil, "Accept", "text/event-stream")
	defer resp.Body.Close()
	lines := bufio.NewScanner(resp.Body)
	lines.Scan()
	if lines.Text() != ": keep-alive" || resp.Header.Get("Content-Type") != "text/event-stream" {
		t.Fatalf("an empty stream begins with %q, as %s", lines.Text(), resp.Header.Get("Content-Type"))
	}
	publish(t, url, cloudEvent("1", "\r\n\"data\":[\n\n1]"), cloudEvent("2"))
	afterFirst := next(lines, "1")
	next(lines, "2")
	publish(t, url, cloudEvent("3"))
	next(lines, "3")

	resumed := open(t, "GET", start, nil, "Accept", "text/event-stream", "Last-Event-ID", afterFirst)
	defer resumed.Body.Close()
	next(bufio.NewScanner(resumed.Body), "2")
	wantProblem(t, send(t, "GET", url, "", "Accept", "text/event-stream", "Last-Event-ID", "made-up"), 400, "cursor")
}
