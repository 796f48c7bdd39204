package cli

import (
	"fmt"
	"net/http"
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

func TestVerify(t *testing.T) {
	for _, c := range []struct {
		name, a, b, timeout string
		status              int
		want                string
	}{
		{"at rest", "5:x", "5:x", "0", 0, "equal after 5 settled events.\nNot checked, since --server lacks them: c"},
		{"always behind", "5:x 6:y 7:z 8:w", "3:u 4:v 5:x 6:y", "1m", 0, "equal after 5 settled"},
		{"forked", "5:x", "5:y", "1m", 1, "different digests after the same 5 events"},
		{"behind and forked", "5:x 6:z", "4:v 5:y", "1m", 1, "different digests after the same 5 events"},
		{"stuck", "5:x", "4:v", "50ms", 1, "cannot be compared"},
		{"derived alike", "5:x/2:p", "5:x 5:x/1:o 5:x/2:p", "1m", 0, "sys.conflicts"},
		{"derived empty", "5:x/0:p", "5:x", "0", 0, "equal after 5 settled"},
		{"derived forked", "5:x/2:p", "5:x/2:q", "1m", 1, "different digests after the same 2 events in sys.conflicts"},
		{"derived missing", "5:x/2:p", "5:x", "50ms", 1, "in sys.conflicts, so they cannot be compared"},
		{"down", "5:x", "", "1m", 1, "cannot be compared"},
	} {
		t.Run(c.name, func(t *testing.T) {
			servers := scriptedRegion(t, "a", strings.Fields(c.a)...) + "," + scriptedRegion(t, "b", strings.Fields(c.b)...)
			stdout, stderr := invoke(t, c.status, "verify", "--server", servers, "--timeout", c.timeout)
			mustContain(t, stdout+stderr, c.want)
		})
	}
}

func TestVerifyDoesNotCompareARegionWithItself(t *testing.T) {
	a := scriptedRegion(t, "a", "5:x")
	stdout, stderr := invoke(t, 1, "verify", "--json", "--server", a, "--server", a)
	mustContain(t, stdout, `"result":"unknown"`)
	mustContain(t, stderr, "add b and c to --server")
}
