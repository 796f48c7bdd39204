package api_test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"replicator/internal/base/wire"
	"replicator/internal/node/localmesh"
	"replicator/internal/node/localmesh/meshtest"
)

// keyedMesh starts regions in which the stream s is keyed, and the type "gone" deletes.
func keyedMesh(t *testing.T, policy string, regions ...string) *localmesh.Mesh {
	t.Helper()
	m := meshtest.Start(t, regions...)
	rules := "streams: {s: {conflicts: {policy: " + policy + "}, delete_on: [gone]}}"
	decoded[wire.RulesChange](t, send(t, "PUT", m.URL(regions[0])+"/v1/rules", rules, "Content-Type", "application/yaml"))
	cursor := publish(t, feedOf(m.URL(regions[0]), "other"), cloudEvent("0")).Cursor
	for _, name := range regions {
		decoded[wire.Digest](t, send(t, "GET", m.URL(name)+"/v1/digest?after="+cursor, ""))
	}
	return m
}

func keyWrite(id, key, data string) string {
	return cloudEvent(id, fmt.Sprintf(`"subject":%q,"data":%s`, key, data))
}

func readKey(t *testing.T, url string) wire.Key {
	t.Helper()
	a := send(t, "GET", url, "")
	key := decoded[wire.Key](t, a)
	if key.ETag == "" || a.header.Get("ETag") != key.ETag || key.Siblings == nil {
		t.Errorf("%s has the ETag %q and the body %s", url, a.header.Get("ETag"), a.body)
	}
	return key
}

func TestAnyTextIsAKey(t *testing.T) {
	base := keyedMesh(t, "last-writer-wins", "a").URL("a")
	list := base + "/v1/streams/s/keys"
	keys := []string{"a/b", "a//b", "a/./b", "a/b/", "/", ".", "..", "../events", "100%", "%2F", "a b", "a+b", "é?#", "https://example.com/x"}
	for i, key := range keys {
		publish(t, feedOf(base, "s"), keyWrite(fmt.Sprint(i), key, fmt.Sprint(i)))
	}
	for i, key := range keys {
		escaped := url.PathEscape(key)
		for _, path := range []string{escaped, strings.ReplaceAll(escaped, "%2F", "/"), strings.ReplaceAll(escaped, ".", "%2E")} {
			if got := readKey(t, list+"/"+path); got.Key != key || string(got.Value) != fmt.Sprint(i) {
				t.Errorf("%s gives %q = %s, want %q = %d", path, got.Key, got.Value, key, i)
			}
		}
	}
	slices.Sort(keys)
	for prefix, want := range map[string][]string{"": keys, "a/": {"a/./b", "a//b", "a/b", "a/b/"}, "z": nil} {
		var got []string
		for next, more := "", true; more; more = next != "" {
			page := decoded[wire.Keys](t, send(t, "GET", list+"?limit=3&"+url.Values{"prefix": {prefix}, "page": {next}}.Encode(), ""))
			for _, key := range page.Keys {
				got = append(got, key.Key)
			}
			next = page.Next
			if page.Keys == nil || len(page.Keys) > 3 {
				t.Fatalf("a page of 3 is %v", page)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("the prefix %q lists %q, want %q", prefix, got, want)
		}
	}
	wantProblem(t, send(t, "GET", list+"/", ""), 400, "empty")
	wantProblem(t, send(t, "GET", list+"/absent", ""), 404, "absent")
	wantProblem(t, send(t, "GET", list+"/a?settled=yes", ""), 400, "false, true")
	wantProblem(t, send(t, "GET", list+"?page=%21made-up", ""), 400, "page")
	wantProblem(t, send(t, "POST", feedOf(base, "s"), cloudEvent("keyless")), 400, "subject")
}

func TestAConditionalPublishNeedsItsTag(t *testing.T) {
	m := keyedMesh(t, "last-writer-wins", "a")
	feed, key := feedOf(m.URL("a"), "s"), m.URL("a")+"/v1/streams/s/keys/k"
	write := func(id string, want int, headers ...string) {
		t.Helper()
		if a := send(t, "POST", feed, keyWrite(id, "k", `"<`+id+`>"`), headers...); a.status != want {
			t.Errorf("write %s with %q: got %d %s, want %d", id, headers, a.status, a.body, want)
		}
	}
	write("no", 412, "If-Match", "*")
	write("1", 200, "If-None-Match", "*")
	write("1", 200, "If-None-Match", "*")
	write("no", 412, "If-None-Match", "*")
	first := readKey(t, key)
	if string(first.Value) != `"<1>"` {
		t.Errorf("the value is %s", first.Value)
	}
	for _, known := range []string{first.ETag, `"x", W/` + first.ETag, "*"} {
		if a := send(t, "GET", key, "", "If-None-Match", known); a.status != http.StatusNotModified || a.header.Get("ETag") != first.ETag {
			t.Errorf("If-None-Match %s: got %d %v", known, a.status, a.header)
		}
	}
	write("no", 412, "If-Match", "W/"+first.ETag)
	for _, bad := range [][]string{{"If-Match", ""}, {"If-Match", `"open`}, {"If-None-Match", first.ETag}, {"If-Match", first.ETag, "If-None-Match", "*"}} {
		write("no", 400, bad...)
	}
	write("2", 200, "If-Match", `"x,y", `+first.ETag)
	write("2", 200, "If-Match", first.ETag)
	write("no", 412, "If-Match", first.ETag)
	second := decoded[wire.Key](t, send(t, "GET", key, "", "If-None-Match", first.ETag))
	write("3", 200, "If-Match", strings.Trim(second.ETag, `"`))

	remote := dial(t, m.GRPC("a"))
	call := func(id string, want codes.Code, ifAbsent bool, ifMatch ...string) {
		t.Helper()
		req := request(keyWrite(id, "k", "0"))
		req.IfMatch, req.IfAbsent = ifMatch, ifAbsent
		if _, err := remote.Publish(t.Context(), req); status.Code(err) != want {
			t.Errorf("write %s with %q, %t: got %v, want %s", id, ifMatch, ifAbsent, err, want)
		}
	}
	call("no", codes.FailedPrecondition, false, second.ETag)
	call("no", codes.FailedPrecondition, true)
	call("no", codes.InvalidArgument, false, "")
	call("4", codes.OK, false, readKey(t, key).ETag)
	publish(t, feed, strings.Replace(keyWrite("5", "k", "0"), `"t"`, `"gone"`, 1))
	wantProblem(t, send(t, "GET", key, ""), 404, "k")
	call("6", codes.OK, true)
	wantIDs(t, feed, "1 2 3 4 5 6")
}

func TestReviewingAConflict(t *testing.T) {
	m := keyedMesh(t, "manual", "a", "b")
	a, b := m.URL("a"), m.URL("b")
	const key = "/v1/streams/s/keys/k"
	if got := send(t, "GET", a+"/v1/conflicts", ""); !strings.Contains(got.body, `"conflicts":[]`) {
		t.Errorf("an empty queue is %s", got.body)
	}
	m.Isolate("a")
	inA := publish(t, feedOf(a, "s"), keyWrite("in-a", "k", "1")).Cursor
	inB := publish(t, feedOf(b, "s"), keyWrite("in-b", "k", "2")).Cursor
	if got := readKey(t, a+key); got.Settled || string(got.Value) != "1" {
		t.Errorf("during the partition: %+v", got)
	}
	wantProblem(t, send(t, "GET", a+key+"?settled=true&timeout=20ms", ""), 504, "b")
	m.Heal()
	here, there := readKey(t, a+key+"?settled=true&after="+inB), readKey(t, b+key+"?settled=true&after="+inA)
	if !here.Settled || len(here.Siblings) != 2 || here.ETag != there.ETag {
		t.Errorf("after the partition: %+v and %+v", here, there)
	}

	open := decoded[wire.Conflicts](t, send(t, "GET", b+"/v1/conflicts?stream=s&after="+inA, "")).Conflicts
	if len(open) != 1 || open[0].Key != "k" || len(open[0].Events) != 2 {
		t.Fatalf("the queue is %+v", open)
	}
	conflict := "/v1/conflicts/" + open[0].ID
	for body, detail := range map[string]string{`{}`: "exactly one", `{"choose":"in-a","data":1}`: "exactly one", `{"chose":"in-a"}`: "chose", `{"choose":"neither"}`: "neither"} {
		wantProblem(t, send(t, "POST", b+conflict+"/resolution", body), 400, detail)
	}
	wantProblem(t, send(t, "POST", b+conflict+"/resolution", strings.Repeat(" ", 1<<20+1)), 413, "1 MiB")
	wantProblem(t, send(t, "GET", b+"/v1/conflicts/made-up", ""), 404, "made-up")
	wantProblem(t, send(t, "GET", b+"/v1/conflicts?state=all", ""), 400, "open, resolved")

	value := `{"n":9007199254740993,"long":"` + strings.Repeat("x", 100<<10) + `"}`
	var after string
	for range 2 {
		after = "?after=" + decoded[wire.Resolved](t, send(t, "POST", b+conflict+"/resolution", `{"data":`+value+`}`)).Cursor
	}
	for _, base := range []string{a, b} {
		if got := readKey(t, base+key+after+"&settled=true"); string(got.Value) != value || len(got.Siblings) != 0 {
			t.Errorf("after the resolution: %.100s, with %d siblings", got.Value, len(got.Siblings))
		}
		if got := decoded[wire.Conflict](t, send(t, "GET", base+conflict+after, "")); got.State != wire.ConflictResolved {
			t.Errorf("the conflict is %s", got.State)
		}
	}
	wantProblem(t, send(t, "POST", a+conflict+"/resolution", `{"choose":"in-a"}`), 409, "")
	one := decoded[wire.Digests](t, send(t, "GET", a+"/v1/digests"+after, "")).Streams["sys.conflicts"]
	other := decoded[wire.Digests](t, send(t, "GET", b+"/v1/digests"+after, "")).Streams["sys.conflicts"]
	if one.Events == 0 || one != other {
		t.Errorf("the digests of sys.conflicts are %v and %v", one, other)
	}
}
