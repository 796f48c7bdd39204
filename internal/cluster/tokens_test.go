package cluster_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"replicator/internal/api/access"
	"replicator/internal/api/apipb"
	"replicator/internal/base/wire"
	"replicator/internal/mesh/versions"
	"replicator/internal/node/localmesh/meshtest"
	"replicator/internal/region"
)

func TestTheLeaderTakesAFollowersCallerForWhoItIs(t *testing.T) {
	t.Parallel()
	r, path, tokens := newRegion(t, "eu", "a", "b", "c"), filepath.Join(t.TempDir(), "tokens.yaml"), map[string]string{}
	var entries []access.Entry
	for name, streams := range map[string][]string{"operator": nil, "shop": {"orders"}} {
		token, entry, err := access.NewToken(name, access.Admin, streams)
		if err != nil {
			t.Fatal(err)
		}
		tokens[name], entries = "Bearer "+token, append(entries, entry)
	}
	if err := os.WriteFile(path, access.Format(entries...), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, file := range r.files {
		file.Tokens = path
	}
	// The first release founds the region, so that there is a switch to ask for.
	program := versions.First()
	r.tune = func(_ string, s *region.Seams) { s.Supports = program }
	r.start("a", "b", "c")
	call := func(who, method, node, path, body string) string {
		req := must(http.NewRequestWithContext(t.Context(), method, r.url(node)+path, strings.NewReader(body)))
		req.Header.Set("Authorization", tokens[who])
		req.Header.Set("Replicator-Caller", "eyJyb2xlIjozfQ") // an admin without a name or limits
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		return string(must(io.ReadAll(resp.Body)))
	}
	follower := "a"
	// expect asks a follower until the cluster has settled down.
	expect := func(who, method, path, body, want string) {
		t.Helper()
		meshtest.Eventually(t, func() error {
			var s wire.Status
			if json.Unmarshal([]byte(call("shop", "GET", follower, "/v1/status", "")), &s) != nil || s.Leader == "" || s.Leader == follower {
				follower = map[string]string{"a": "b", "b": "c", "c": "a"}[follower]
				return fmt.Errorf("no follower is known: %+v", s)
			}
			if got := call(who, method, follower, path, body); !strings.Contains(got, want) {
				return fmt.Errorf("%s %s gives %s, want %s", method, path, got, want)
			}
			return nil
		})
	}
	const event = `{"specversion":"1.0","id":"1","source":"/","type":"t"}`
	expect("operator", "PUT", "/v1/rules", "retention: 9d", `"version":1`)
	program = versions.Second()
	for _, node := range []string{"a", "b", "c"} {
		r.stop(node)
		r.start(node)
	}
	expect("operator", "POST", "/v1/upgrade/finalize", "", `"semantics":2,"mixed"`)
	expect("operator", "GET", "/v1/changes", "", `"kind":"rules","subject":"1","author":"operator"`)
	expect("operator", "GET", "/v1/changes", "", `semantics 2","author":"operator"`)
	expect("shop", "POST", "/v1/streams/orders/events", event, `"cursor"`)
	expect("shop", "POST", "/v1/streams/wages/events", event, `"status":403`)

	// Only a leader that knows the caller's streams keeps this consumer apart.
	const consumer = "/v1/streams/sys.compensations/consumers/worker"
	var page struct{ Cursor string }
	if err := json.Unmarshal([]byte(call("shop", "GET", follower, "/v1/streams/sys.compensations/events", "")), &page); err != nil {
		t.Fatal(err)
	}
	expect("shop", "PUT", consumer, `{"cursor":"`+page.Cursor+`"}`, page.Cursor)
	expect("shop", "GET", consumer, "", page.Cursor)
	expect("operator", "GET", consumer, "", `"status":404`)

	// Thirty staler consumers of another stream do not crowd the caller's own out of its status.
	expect("operator", "PUT", "/v1/rules", "streams: {orders: {freshness: 1s}"+thirty(", w%d: {freshness: 1ms}")+"}", `"version":2`)
	for _, stream := range strings.Fields(thirty("w%d ") + "orders") {
		path := "/v1/streams/" + stream
		if err := json.Unmarshal([]byte(call("operator", "GET", follower, path+"/events", "")), &page); err != nil {
			t.Fatal(err)
		}
		expect("operator", "PUT", path+"/consumers/lake", `{"cursor":"`+page.Cursor+`"}`, page.Cursor)
		expect("operator", "POST", path+"/events", strings.Replace(event, `"1"`, `"2"`, 1), `"cursor"`)
	}
	expect("operator", "GET", "/v1/status", "", `"more_behind":11`)
	for node := range r.running {
		meshtest.Eventually(t, func() error {
			var s wire.Status
			got := call("shop", "GET", node, "/v1/status", "")
			if json.Unmarshal([]byte(got), &s) != nil || len(s.Behind) != 1 || s.Behind[0].Stream != "orders" || s.MoreBehind != 0 {
				return fmt.Errorf("%s gives a limited token %s", node, got)
			}
			return nil
		})
	}

	_, address, _ := r.running[follower].Addresses()
	conn := must(grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials())))
	defer conn.Close()
	ctx := metadata.AppendToOutgoingContext(t.Context(), "authorization", tokens["shop"])
	for stream, want := range map[string]codes.Code{"orders": codes.OK, "wages": codes.PermissionDenied} {
		meshtest.Eventually(t, func() error {
			if _, err := apipb.NewReplicatorClient(conn).Publish(ctx, &apipb.PublishRequest{Stream: stream, Events: [][]byte{[]byte(event)}}); status.Code(err) != want {
				return fmt.Errorf("a publish to %s gives %v", stream, status.Convert(err))
			}
			return nil
		})
	}
}

func thirty(format string) string {
	var all strings.Builder
	for i := range 30 {
		fmt.Fprintf(&all, format, i)
	}
	return all.String()
}
