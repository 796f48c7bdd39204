package cli

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"replicator/client"
)

func TestStatusSaysWhatIsBehind(t *testing.T) {
	var out strings.Builder
	if err := printStatus(&out, client.Status{MoreBehind: 3, Behind: []client.Queue{
		{Kind: "link", Name: "west", TimeInQueueSeconds: 61.2, Why: "the link is catching up", SecondsLeft: new(12.0)},
		{Kind: "consumer", Stream: "orders", Name: "lake", TimeInQueueSeconds: 7265, TargetSeconds: 3600, BreachRatio: new(2.02), Why: "it\x1bstopped"},
	}}); err != nil {
		t.Fatal(err)
	}
	mustContain(t, strings.Join(strings.Fields(out.String()), " "), "Behind: 5, of which 2 are below",
		"link west (all) 1m1s - 12s the link is catching up", `consumer lake orders 2h1m 1h (2.0x) not gaining it\x1bstopped`)
}

func TestStatusWithoutALeaderDoesNotSayThatNothingIsBehind(t *testing.T) {
	mustContain(t, describeBehind(client.Status{Node: "a", Alarms: []client.Alarm{{Code: "no-leader"}}}), "not known")
	mustContain(t, describeBehind(client.Status{Node: "a", Leader: "b"}), "nothing")
}

// watchOutage watches a server that answers, hangs up, and answers again.
func watchOutage(t *testing.T, flags ...string) string {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var calls atomic.Int32
	url := mockServer(t, func(w http.ResponseWriter, _ *http.Request) {
		// A fresh connection is not retried by the transport.
		w.Header().Set("Connection", "close")
		switch n := calls.Add(1); n {
		case 2:
			panic(http.ErrAbortHandler)
		case 4:
			interrupt()
		default:
			_ = json.NewEncoder(w).Encode(client.Status{Region: "east", Epoch: uint16(n)})
		}
	})
	var out, errOut strings.Builder
	if status := Run(ctx, append([]string{"status", "--watch", "--interval=100ms", "--server", url}, flags...), nil, &out, &errOut); status != 0 {
		t.Fatalf("exited with %d: %s", status, &errOut)
	}
	return out.String()
}

func TestWatchOutlastsALostConnection(t *testing.T) {
	t.Parallel()
	frames := strings.Split(watchOutage(t), "\n\n")
	if len(frames) != 4 || strings.Contains(frames[1], "Region:") || strings.Contains(frames[2], "LOST") || strings.Contains(frames[0], "\x1b") {
		t.Fatalf("got %q", frames)
	}
	mustContain(t, frames[1], "CONNECTION LOST: last answer")
	mustHaveValue(t, frames[2], "Region", "east")

	lines := strings.Split(strings.TrimSpace(watchOutage(t, "--json")), "\n")
	for i, want := range []string{`"epoch":1`, `"error":`, `"epoch":3`} {
		if len(lines) != 3 || !json.Valid([]byte(lines[i])) {
			t.Fatalf("got %q", lines)
		}
		mustContain(t, lines[i], `"time":`, want)
	}
}

func TestWatchEndsIfItCannotBegin(t *testing.T) {
	url := mockServer(t, http.NotFound)
	invoke(t, 1, "status", "--watch", "--server", url)
	invoke(t, 2, "status", "--watch", "--interval=1ms", "--server", url)
	invoke(t, 2, "status", "--interval=1s", "--server", url)
}

func TestRedrawFitsTheTerminal(t *testing.T) {
	got := redraw("a\n0123456789ab\nc\nd\n", 10, 5)
	if want := "\x1b[Ha\x1b[K\n0123456789ab\x1b[K\n(2 more lines)\x1b[K\n\x1b[J"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
