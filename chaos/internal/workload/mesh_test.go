package workload_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"testing"
	"time"

	"replicator/chaos/internal/checker"
	"replicator/chaos/internal/workload"
	"replicator/internal/base/wire"
	"replicator/internal/node/localmesh/meshtest"
)

// api is the root of a region's HTTP API.
type api string

func call[T any](ctx context.Context, a api, method, path string, body []byte) (answer T, err error) {
	req, err := http.NewRequestWithContext(ctx, method, string(a)+"/v1/"+path, bytes.NewReader(body))
	if err != nil {
		return answer, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return answer, err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode != http.StatusOK {
		return answer, fmt.Errorf("%s: %s %s (%w)", path, resp.Status, text, err)
	}
	return answer, json.Unmarshal(text, &answer)
}

func get[T any](ctx context.Context, a api, path string) (T, error) {
	return call[T](ctx, a, http.MethodGet, path, nil)
}

func (a api) Read(ctx context.Context, f checker.Feed, cursor string) (events [][]byte, next string, err error) {
	path := "streams/" + f.Stream + "/events?limit=50&cursor=" + cursor
	if f.Settled {
		path += "&order=settled"
	}
	if f.Home {
		path += "&scope=home"
	}
	page, err := get[struct {
		Events []json.RawMessage
		Cursor string
	}](ctx, a, path)
	for _, e := range page.Events {
		events = append(events, e)
	}
	return events, page.Cursor, err
}

func (a api) Status(ctx context.Context) (wire.Status, error) {
	return get[wire.Status](ctx, a, "status")
}

func (a api) Digest(ctx context.Context) (wire.Digest, error) {
	return get[wire.Digest](ctx, a, "digest")
}

func (a api) Digests(ctx context.Context) (wire.Digests, error) {
	return get[wire.Digests](ctx, a, "digests")
}

func (a api) Keys(ctx context.Context, stream, page string) (wire.Keys, error) {
	return get[wire.Keys](ctx, a, "streams/"+stream+"/keys?limit=3&page="+url.QueryEscape(page))
}

func (a api) Windows(ctx context.Context, name, page string) (wire.Windows, error) {
	return get[wire.Windows](ctx, a, "windows/"+name+"?page="+url.QueryEscape(page))
}

func (a api) Sagas(ctx context.Context, page string) (wire.Sagas, error) {
	return get[wire.Sagas](ctx, a, "sagas?page="+url.QueryEscape(page))
}

func must[T any](t *testing.T) func(T, error) T {
	return func(v T, err error) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

func TestARealMeshKeepsItsPromisesThroughAPartition(t *testing.T) {
	ctx, regions := t.Context(), []string{"a", "b", "c"}
	mesh := meshtest.Start(t, regions...)
	opts := workload.Everything(1, regions)
	opts.Window, opts.StepTimeout, opts.Keys = 200*time.Millisecond, 200*time.Millisecond, 4
	w := workload.New(opts)
	c := checker.New(w.Config())
	var members []workload.Source
	for _, region := range regions {
		members = append(members, api(mesh.URL(region)))
		must[wire.RulesChange](t)(call[wire.RulesChange](ctx, api(mesh.URL(region)), http.MethodPut, "rules", w.Rules()))
	}
	publish := func(p checker.Publish) {
		sent := c.Send(p, time.Now())
		sent.Answered(must[wire.Receipt](t)(call[wire.Receipt](ctx, api(mesh.URL(p.Region)), http.MethodPost, "streams/"+p.Stream+"/events", w.Body(p))))
	}
	cursors := map[*checker.Reader]string{}
	read := func(r *checker.Reader, region string) [][]byte {
		page := r.Begin(region)
		events, next, err := api(mesh.URL(region)).Read(ctx, r.Feed, cursors[r])
		if err != nil {
			t.Fatal(err)
		}
		page.Got(events)
		cursors[r] = next
		return events
	}
	var workers, roaming []*checker.Reader
	for _, stream := range w.CommandStreams() {
		for range regions {
			workers = append(workers, c.Reader(checker.Feed{Stream: stream, Home: true}))
		}
	}
	work := func() {
		for i, r := range workers {
			for _, e := range read(r, regions[i%3]) {
				if answer, ok := w.Handle(regions[i%3], e, time.Now()); ok {
					publish(answer)
				}
			}
		}
	}
	for _, stream := range w.Streams() {
		roaming = append(roaming, c.Reader(checker.Feed{Stream: stream}), c.Reader(checker.Feed{Stream: stream, Settled: true}))
	}
	for i := range 300 {
		switch i {
		case 100:
			mesh.Isolate("c")
		case 200:
			mesh.Heal()
		}
		region, keyed := regions[i%3], w.Config().Keyed[i%5].Stream
		publish(w.Next(region, time.Now(), 4))
		read(roaming[i%len(roaming)], region)
		read(roaming[i%2], regions[i/7%3])
		for _, key := range must[wire.Keys](t)(members[i%3].Keys(ctx, keyed, "")).Keys {
			c.Key(region, keyed, key)
		}
		if i%10 == 0 {
			work()
			c.Digest(region, must[wire.Digest](t)(members[i%3].Digest(ctx)))
			c.Windows(region, workload.Sum, must[wire.Windows](t)(members[i%3].Windows(ctx, workload.Sum, "")).Results)
		}
	}
	meshtest.Eventually(t, func() error {
		work()
		return w.AtRest(ctx, members...)
	})
	for i, region := range regions {
		if err := w.Collect(ctx, c, region, members[i]); err != nil {
			t.Fatal(err)
		}
	}
	verdicts := c.Verdicts()
	if err := verdicts.Err(); err != nil {
		t.Fatalf("%v\nunder the rules\n%s", err, w.Rules())
	}
	for _, v := range verdicts[:6] {
		if v.Outcome != checker.Held {
			t.Errorf("%s is %s", v.Promise, v.Outcome)
		}
	}
	streams := must[wire.Digests](t)(members[0].Digests(ctx)).Streams
	for _, name := range []string{"sys.conflicts", "sys.compensations", "window.session", "window.sliding", "join.clicks"} {
		if streams[name].Events == 0 {
			t.Errorf("the workload put nothing in %s", name)
		}
	}
}
