package api_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"replicator/internal/api/apipb"
	"replicator/internal/node/localmesh/meshtest"
)

// rawRequest sends the text as it is, and then nothing.
func rawRequest(t *testing.T, base, text string) *bufio.Reader {
	t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(base, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	if err := conn.SetDeadline(time.Now().Add(meshtest.Patience)); err != nil {
		t.Fatal(err)
	}
	if _, err := io.WriteString(conn, text); err != nil {
		t.Fatal(err)
	}
	return bufio.NewReader(conn)
}

func rawAnswer(t *testing.T, conn *bufio.Reader) answer {
	t.Helper()
	resp, err := http.ReadResponse(conn, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	return finish(t, resp)
}

func postHead(length int, encoding string) string {
	return fmt.Sprintf("POST /v1/streams/s/events HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\nContent-Encoding: %s\r\n\r\n", length, encoding)
}

func TestStalledSendersAreCutOff(t *testing.T) {
	t.Parallel()
	base := meshtest.Start(t, "a").URL("a")
	noHeaders := rawRequest(t, base, "POST /v1/streams/s/events HTTP/1.1\r\n")
	ignoredBody := rawRequest(t, base, "GET /healthz HTTP/1.1\r\nHost: localhost\r\nContent-Length: 10\r\n\r\n")
	var stalled []*bufio.Reader
	for range 50 {
		stalled = append(stalled, rawRequest(t, base, postHead(32<<20, "identity")+cloudEvent("stalled")))
	}
	// These fill all the memory that large bodies may have.
	large := zipped(cloudEvent("stalled") + strings.Repeat(" ", 9<<20))
	for range 5 {
		stalled = append(stalled, rawRequest(t, base, postHead(len(large)+1, "gzip")+large))
	}

	url := feedOf(base, "s")
	publish(t, url, cloudEvent("small"))
	publish(t, url, cloudEvent("large"), strings.Repeat(" ", 9<<20))
	for _, conn := range stalled {
		wantProblem(t, rawAnswer(t, conn), http.StatusRequestTimeout, "nothing was stored")
	}
	for _, conn := range []*bufio.Reader{noHeaders, ignoredBody} {
		if _, err := io.ReadAll(conn); err != nil {
			t.Errorf("the server kept the connection: %v", err)
		}
	}
	wantIDs(t, url, "small large")
}

func TestStalledReadersMakeRoom(t *testing.T) {
	t.Parallel()
	base := meshtest.Start(t, "a").URL("a")
	var events []string
	for i := range 24 {
		events = append(events, cloudEvent(fmt.Sprint(i), `"data":"`+strings.Repeat("x", 1000<<10)+`"`))
	}
	publish(t, feedOf(base, "s"), events...)
	// There is memory for the pages of fewer readers than these.
	for range 24 {
		conn := rawRequest(t, base, "GET /v1/streams/s/events HTTP/1.1\r\nHost: localhost\r\nAccept: text/event-stream\r\n\r\n")
		if line, err := conn.ReadString('\n'); err != nil || !strings.Contains(line, "200") {
			t.Fatalf("got %q, %v", line, err)
		}
	}
	wantIDs(t, feedOf(base, "s")+"?limit=2", "0 1")
}

func TestClientThatSendsAllBeforeReadingGetsItsAnswer(t *testing.T) {
	conn := rawRequest(t, meshtest.Start(t, "a").URL("a"), postHead(33<<20, "identity")+strings.Repeat(" ", 33<<20))
	wantProblem(t, rawAnswer(t, conn), http.StatusRequestEntityTooLarge, "32 MiB")
}

func TestWaitsTimeOut(t *testing.T) {
	m := meshtest.Start(t, "a", "b")
	a, b := feedOf(m.URL("a"), "s"), feedOf(m.URL("b"), "s")
	publish(t, a+"?ack=all", cloudEvent("1"))
	m.Partition("a", "b")
	wantProblem(t, send(t, "POST", a+"?ack=remote&timeout=20ms", cloudEvent("2")), 504, "stored")
	after := "?timeout=0&after=" + publish(t, a, cloudEvent("3")).Cursor
	wantProblem(t, send(t, "GET", b+after, ""), 504, "")
	wantProblem(t, send(t, "POST", b+after, cloudEvent("4")), 504, "")
	wantIDs(t, a, "1 2 3")
	wantIDs(t, b, "1")
}

func TestWaitingIsLimitedAndEndsAtShutdown(t *testing.T) {
	m := meshtest.Start(t, "a")
	base := m.URL("a")
	follower, err := dial(t, m.GRPC("a")).Follow(t.Context(), &apipb.ReadRequest{Stream: "s"})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := follower.Recv(); err != nil {
		t.Fatal(err)
	}
	var streams []io.Reader
	for range 1023 {
		resp := open(t, "GET", feedOf(base, "s"), nil, "Accept", "text/event-stream")
		defer resp.Body.Close()
		streams = append(streams, resp.Body)
	}
	// One of two long polls takes the last slot, and so the other is refused.
	answers := make(chan answer, 2)
	for range 2 {
		conn := rawRequest(t, base, "GET /v1/streams/s/events?wait=5m HTTP/1.1\r\nHost: localhost\r\n\r\n")
		go func() {
			var a answer
			if resp, err := http.ReadResponse(conn, nil); err == nil {
				defer resp.Body.Close()
				body, _ := io.ReadAll(resp.Body)
				a = answer{resp.StatusCode, resp.Header, string(body)}
			}
			answers <- a
		}()
	}
	wantProblem(t, <-answers, http.StatusTooManyRequests, "1024")
	publish(t, feedOf(base, "other"), cloudEvent("1"))

	if err := m.Stop("a"); err != nil {
		t.Fatal(err)
	}
	wantProblem(t, <-answers, http.StatusServiceUnavailable, "shutting down")
	for _, stream := range streams {
		body, err := io.ReadAll(stream)
		if err != nil || !strings.Contains(string(body), "event: error") || !strings.Contains(string(body), "shutting down") {
			t.Fatalf("a stream ended with %q, %v", body, err)
		}
	}
	for err == nil {
		_, err = follower.Recv()
	}
	if status.Code(err) != codes.Unavailable {
		t.Errorf("Follow ended with %v", err)
	}
}
