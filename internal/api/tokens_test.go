package api_test

import (
	"bufio"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"replicator/internal/api"
	"replicator/internal/api/access"
	"replicator/internal/api/apipb"
	"replicator/internal/node"
	"replicator/internal/node/localmesh"
	"replicator/internal/node/localmesh/meshtest"
)

// entry returns a token whose text is its name.
func entry(name string, role access.Role, streams ...string) access.Entry {
	return access.Entry{Name: name, SHA256: sha256.Sum256([]byte(name)), Role: role, Streams: streams}
}

var staff = []access.Entry{
	entry("read", access.Read), entry("write", access.Write), entry("admin", access.Admin),
	entry("mine", access.Admin, "mine"), entry("foreign", access.Admin, "elsewhere"),
}

func writeTokens(t *testing.T, path string, entries ...access.Entry) string {
	t.Helper()
	if err := os.WriteFile(path, access.Format(entries...), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func startGuarded(t *testing.T, regions ...string) (_ *localmesh.Mesh, tokens string) {
	t.Helper()
	tokens = writeTokens(t, filepath.Join(t.TempDir(), "tokens.yaml"), staff...)
	return meshtest.StartTuned(t, func(o *node.Options) { o.Config.Tokens = tokens }, regions...), tokens
}

func as(t *testing.T, token, method, url, body string) answer {
	t.Helper()
	if token == "" {
		return send(t, method, url, body)
	}
	return send(t, method, url, body, "Authorization", "Bearer "+token)
}

func bearing(ctx context.Context, token string) context.Context {
	if token == "" {
		return ctx
	}
	return metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token)
}

// Who gets past the door, when the call is about the stream "mine".
const (
	everybody   = "everybody"
	anyToken    = "read write admin mine foreign"
	anyWriter   = "write admin mine foreign"
	itsReaders  = "read write admin mine"
	itsWriters  = "write admin mine"
	itsAdmins   = "admin mine"
	meshReaders = "read write admin"
	meshAdmins  = "admin"
)

var admitted = map[string]string{
	"POST /v1/streams/{stream}/events":             itsWriters,
	"GET /v1/streams/{stream}/events":              itsReaders,
	"PUT /v1/streams/{stream}/consumers/{name}":    itsWriters,
	"GET /v1/streams/{stream}/consumers/{name}":    itsReaders,
	"DELETE /v1/streams/{stream}/consumers/{name}": itsWriters,
	"GET /v1/streams/{stream}/keys":                itsReaders,
	"GET /v1/streams/{stream}/keys/{key...}":       itsReaders,
	"GET /v1/conflicts":                            anyToken,
	"GET /v1/conflicts/{id}":                       anyToken,
	"POST /v1/conflicts/{id}/resolution":           anyWriter,
	"GET /v1/windows/{name}":                       itsReaders,
	"GET /v1/windows/{name}/explain":               itsReaders,
	"GET /v1/windows/{name}/keys":                  itsReaders,
	"GET /v1/streams/{stream}/forecast":            itsReaders,
	"GET /v1/streams/{stream}/recent":              itsReaders,
	"GET /v1/streams/{stream}/trace":               itsReaders,
	"GET /v1/flow":                                 anyToken,
	"GET /v1/sagas":                                anyToken,
	"GET /v1/sagas/{name}":                         itsReaders,
	"GET /v1/sagas/{name}/{id...}":                 itsReaders,
	"POST /v1/sagas/{name}/{id...}":                itsAdmins,
	"GET /v1/digests":                              anyToken,
	"PUT /v1/rules":                                meshAdmins,
	"GET /v1/rules":                                anyToken,
	"POST /v1/replay":                              meshAdmins,
	"GET /v1/backup":                               meshAdmins,
	"POST /v1/members":                             meshAdmins,
	"POST /v1/members/removal":                     meshAdmins,
	"POST /v1/members/{name}/suspension":           meshAdmins,
	"DELETE /v1/members/{name}/suspension":         meshAdmins,
	"POST /v1/rejoin":                              meshAdmins,
	"POST /v1/upgrade/finalize":                    meshAdmins,
	"GET /v1/changes":                              meshReaders,
	"GET /v1/queues":                               anyToken,
	"GET /v1/streams":                              anyToken,
	"GET /v1/status":                               anyToken,
	"GET /v1/digest":                               meshReaders,
	"GET /metrics":                                 meshReaders,
	"GET /v1/caller":                               anyToken,
	"GET /{$}":                                     everybody,
	"GET /assets/{file...}":                        everybody,
	"GET /healthz":                                 everybody,
	"GET /readyz":                                  everybody,

	"GET /no/such/path": anyToken,
	"PATCH /healthz":    anyToken,

	"/replicator.v1.Replicator/NoSuchMethod": anyToken,
	apipb.Replicator_Publish_FullMethodName:  itsWriters,
	apipb.Replicator_Read_FullMethodName:     itsReaders,
	apipb.Replicator_Follow_FullMethodName:   itsReaders,

	apipb.Groups_SetGroup_FullMethodName:        itsWriters,
	apipb.Groups_GetGroup_FullMethodName:        itsReaders,
	apipb.Groups_DeleteGroup_FullMethodName:     itsWriters,
	apipb.Groups_Receive_FullMethodName:         itsWriters,
	apipb.Groups_Ack_FullMethodName:             itsWriters,
	apipb.Groups_Nack_FullMethodName:            itsWriters,
	apipb.Groups_Extend_FullMethodName:          itsWriters,
	apipb.Groups_ListDeadLetters_FullMethodName: itsReaders,
	apipb.Groups_Resend_FullMethodName:          itsWriters,

	"PUT /v1/streams/{stream}/groups/{name}":              itsWriters,
	"GET /v1/streams/{stream}/groups/{name}":              itsReaders,
	"DELETE /v1/streams/{stream}/groups/{name}":           itsWriters,
	"POST /v1/streams/{stream}/groups/{name}/receive":     itsWriters,
	"POST /v1/streams/{stream}/groups/{name}/ack":         itsWriters,
	"POST /v1/streams/{stream}/groups/{name}/nack":        itsWriters,
	"POST /v1/streams/{stream}/groups/{name}/extend":      itsWriters,
	"GET /v1/streams/{stream}/groups/{name}/dead-letters": itsReaders,
	"POST /v1/streams/{stream}/groups/{name}/resend":      itsWriters,
}

// tryEach makes a call with every kind of token. It returns 401, 403, or 0 for any other answer.
func tryEach(t *testing.T, call, who string, try func(token string) int) {
	t.Helper()
	if who == "" {
		t.Errorf("%s is new: say who is admitted to it", call)
	}
	for _, token := range []string{"", "wrong", "read", "write", "admin", "mine", "foreign"} {
		want := http.StatusForbidden
		if who == everybody || slices.Contains(strings.Fields(who), token) {
			want = 0
		} else if token == "" || token == "wrong" {
			want = http.StatusUnauthorized
		}
		if got := try(token); got != want {
			t.Errorf("%s with the token %q: got %d, want %d", call, token, got, want)
		}
	}
}

func tryRoute(t *testing.T, base, route, who string) {
	t.Helper()
	method, path, _ := strings.Cut(route, " ")
	path = strings.NewReplacer("{stream}", "mine", "{name}", "own", "{$}", "", "{file...}", "main.js", "{key...}", "k", "{id}", "1", "{id...}", "1/retry").Replace(path)
	for _, method := range slices.Compact([]string{method, strings.Replace(method, "GET", "HEAD", 1)}) {
		tryEach(t, method+" "+path, who, func(token string) int {
			a := as(t, token, method, base+path, "")
			if challenged := strings.HasPrefix(a.header.Get("WWW-Authenticate"), "Bearer "); challenged != (a.status == 401) || a.status == 500 {
				t.Errorf("%s: %d with %v: %s", route, a.status, a.header, a.body)
			}
			return map[int]int{401: 401, 403: 403}[a.status]
		})
	}
}

func tryMethods(t *testing.T, address string, who func(method string) string) {
	t.Helper()
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	methods := []string{"/replicator.v1.Replicator/NoSuchMethod"}
	for _, service := range []grpc.ServiceDesc{apipb.Replicator_ServiceDesc, apipb.Groups_ServiceDesc} {
		for _, m := range service.Methods {
			methods = append(methods, "/"+service.ServiceName+"/"+m.MethodName)
		}
		for _, s := range service.Streams {
			methods = append(methods, "/"+service.ServiceName+"/"+s.StreamName)
		}
	}
	for _, method := range methods {
		tryEach(t, method, who(method), func(token string) int {
			ctx, cancel := context.WithCancel(bearing(t.Context(), token))
			defer cancel()
			stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, method)
			if err != nil {
				t.Fatal(err)
			}
			_ = stream.SendMsg(&apipb.ReadRequest{Stream: "mine"}) // every request has its stream in the same field
			return map[codes.Code]int{codes.Unauthenticated: 401, codes.PermissionDenied: 403}[status.Code(stream.RecvMsg(new(emptypb.Empty)))]
		})
	}
}

func TestEveryRouteAndMethodWithEveryToken(t *testing.T) {
	t.Parallel()
	m, _ := startGuarded(t, "a")
	decoded[any](t, as(t, "admin", "PUT", m.URL("a")+"/v1/rules", `
windows: {own: {stream: mine, tumbling: 1m, aggregates: {n: count}}}
sagas: {own: {start: {stream: mine, type: go}, steps: [{name: one, stream: mine, command: do, timeout: 1h}]}}`))
	for _, route := range append(api.Routes(), "GET /no/such/path", "PATCH /healthz") {
		tryRoute(t, m.URL("a"), route, admitted[route])
	}
	tryMethods(t, m.GRPC("a"), func(method string) string { return admitted[method] })
}

func TestEveryRouteOfAStandbyWithEveryToken(t *testing.T) {
	t.Parallel()
	m, _ := startGuarded(t, "hidden")
	if err := m.Admit("b"); err != nil {
		t.Fatal(err)
	}
	for _, route := range slices.Concat(api.StandbyRoutes(), api.Routes()) {
		who := anyToken // to be told that the node is unavailable
		if slices.Contains(api.StandbyRoutes(), route) {
			who = admitted[route]
		}
		tryRoute(t, m.URL("b"), route, who)
	}
	tryMethods(t, m.GRPC("b"), func(method string) string { return admitted[method] + " foreign" })
	wantProblem(t, as(t, "", "GET", m.URL("b")+"/readyz", ""), 503, "to learn why")
	wantProblem(t, as(t, "read", "GET", m.URL("b")+"/readyz", ""), 503, "mesh of hidden")
}

func TestACallerIsRefusedBeforeItsBodyIsRead(t *testing.T) {
	t.Parallel()
	m, _ := startGuarded(t, "a")
	conn, err := net.Dial("tcp", strings.TrimPrefix(m.URL("a"), "http://"))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprint(conn, "POST /v1/streams/s/events HTTP/1.1\r\nHost: a\r\nReplicator-Caller: eyJyb2xlIjozfQ\r\nExpect: 100-continue\r\nContent-Length: 1000\r\n\r\n")
	if line, err := bufio.NewReader(conn).ReadString('\n'); !strings.Contains(line, " 401 ") {
		t.Errorf("got %q, %v", line, err)
	}
}

func TestAReloadEndsTheCallsOfTokensThatItChanges(t *testing.T) {
	t.Parallel()
	m, tokens := startGuarded(t, "a")
	url := feedOf(m.URL("a"), "s")
	follow := func(token string) *http.Response {
		return open(t, "GET", url, nil, "Accept", "text/event-stream", "Authorization", "Bearer "+token)
	}
	revoked, changed, kept := follow("read"), follow("write"), follow("admin")
	defer revoked.Body.Close()
	defer changed.Body.Close()
	defer kept.Body.Close()
	stream, err := dial(t, m.GRPC("a")).Follow(bearing(t.Context(), "read"), &apipb.ReadRequest{Stream: "s"})
	if err == nil {
		_, err = stream.Recv()
	}
	if err != nil {
		t.Fatal(err)
	}
	poll := make(chan answer)
	go func() { poll <- as(t, "read", "GET", url+"?wait=5m", "") }()

	if err := os.WriteFile(tokens, []byte("- name: read\n  rol: read\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	m.Node("a").Reload()
	if a := as(t, "read", "GET", m.URL("a")+"/v1/status", ""); a.status != 200 || !strings.Contains(a.body, "tokens.yaml line 2") {
		t.Errorf("after a bad file, the status is %d %s", a.status, a.body)
	}
	if a := as(t, "mine", "GET", m.URL("a")+"/v1/status", ""); !strings.Contains(a.body, "reload-failed") || strings.Contains(a.body, "tokens.yaml") {
		t.Errorf("a limited token should get the alarm without its details, and got %s", a.body)
	}

	writeTokens(t, tokens, entry("write", access.Write, "other"), entry("admin", access.Admin), entry("new", access.Write))
	m.Node("a").Reload()
	wantProblem(t, <-poll, 401, "token")
	for err == nil {
		_, err = stream.Recv()
	}
	if status.Code(err) != codes.Unauthenticated {
		t.Errorf("Follow ends with %v", err)
	}
	for resp, want := range map[*http.Response]string{revoked: `"status":401`, changed: `"status":503`} {
		if rest, err := io.ReadAll(resp.Body); !strings.Contains(string(rest), want) {
			t.Errorf("the stream ends with %q and %v, want %s", rest, err, want)
		}
	}
	decoded[any](t, as(t, "new", "POST", url, cloudEvent("later")))
	for lines := bufio.NewScanner(kept.Body); !strings.Contains(lines.Text(), "later"); {
		if !lines.Scan() {
			t.Fatalf("the stream of an unchanged token ended: %v", lines.Err())
		}
	}
}
