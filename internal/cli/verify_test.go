package cli

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

// scriptedRegion gives the digests, written COUNT:HASH, in turn, and stays at the last.
// A digest may go on with /COUNT:HASH, for sys.conflicts.
func scriptedRegion(t *testing.T, name string, digests ...string) string {
	var asked atomic.Int64
	return mockServer(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case len(digests) == 0:
			w.WriteHeader(http.StatusServiceUnavailable)
		case r.URL.Path == "/v1/status":
			fmt.Fprintf(w, `{"region": %q, "members": ["a", "b", "c"]}`, name)
		case r.URL.Path == "/v1/digests":
			_, derived, _ := strings.Cut(digests[min(int(asked.Load()), len(digests))-1], "/")
			if count, hash, listed := strings.Cut(derived, ":"); listed {
				derived = fmt.Sprintf(`"sys.conflicts": {"events": %s, "digest": %q}`, count, hash)
			}
			fmt.Fprintf(w, `{"streams": {%s}}`, derived)
		default:
			digest, _, _ := strings.Cut(digests[min(int(asked.Add(1)), len(digests))-1], "/")
			count, hash, _ := strings.Cut(digest, ":")
			fmt.Fprintf(w, `{"events": %s, "digest": %q}`, count, hash)
		}
	})
}

func TestVerifyComparesDigestsAtEqualCounts(t *testing.T) {
	for _, c := range []struct {
		name, a, b, timeout string
		result              string
		// events is the count at which the regions were compared.
		events uint64
		// named is what the error must name.
		named string
	}{
		{"at rest", "5:x", "5:x", "0", "equal", 5, ""},
		{"always behind", "5:x 6:y 7:z 8:w", "3:u 4:v 5:x 6:y", "1m", "equal", 5, ""},
		{"forked", "5:x", "5:y", "1m", "different", 5, "5 events"},
		{"behind and forked", "5:x 6:z", "4:v 5:y", "1m", "different", 5, "5 events"},
		{"stuck", "5:x", "4:v", "50ms", "unknown", 0, "--timeout"},
		{"derived alike", "5:x/2:p", "5:x 5:x/1:o 5:x/2:p", "1m", "equal", 5, ""},
		{"derived empty", "5:x/0:p", "5:x", "0", "equal", 5, ""},
		{"derived forked", "5:x/2:p", "5:x/2:q", "1m", "different", 5, "2 events in sys.conflicts"},
		{"derived missing", "5:x/2:p", "5:x", "50ms", "unknown", 0, "sys.conflicts"},
		{"down", "5:x", "", "1m", "unknown", 0, "503"},
	} {
		t.Run(c.name, func(t *testing.T) {
			servers := scriptedRegion(t, "a", strings.Fields(c.a)...) + "," + scriptedRegion(t, "b", strings.Fields(c.b)...)
			status := 1
			if c.result == "equal" {
				status = 0
			}
			v, stderr := invokeJSON[verdict](t, status, "verify", "--server", servers, "--timeout", c.timeout)
			if v.Result != c.result || c.events > 0 && (v.Regions[0].Events != c.events || v.Regions[1].Events != c.events) {
				t.Errorf("got %+v, want %s at %d events", v, c.result, c.events)
			}
			mustContain(t, stderr, c.named)
		})
	}
}

func TestVerifyPrintsTheCountEveryStreamAndTheMembersLeftOut(t *testing.T) {
	servers := scriptedRegion(t, "a", "5:x/2:p") + "," + scriptedRegion(t, "b", "5:x", "5:x/1:o", "5:x/2:p")
	stdout, _ := invoke(t, 0, "verify", "--server", servers, "--timeout", "1m")
	mustContain(t, strings.Join(strings.Fields(stdout), " "), "a 5 x sys.conflicts 2 p", "b 5 x sys.conflicts 2 p", "equal after 5")
	if !strings.HasSuffix(stdout, ": c\n") {
		t.Errorf("the member c is not named as unchecked:\n%s", stdout)
	}
}

func TestVerifyDoesNotCompareARegionWithItself(t *testing.T) {
	a := scriptedRegion(t, "a", "5:x")
	v, stderr := invokeJSON[verdict](t, 1, "verify", "--server", a, "--server", a)
	if v.Result != "unknown" || !slices.Equal(v.Unchecked, []string{"b", "c"}) {
		t.Errorf("got %+v", v)
	}
	mustContain(t, stderr, "b and c", "--server")
}
