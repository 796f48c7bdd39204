package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"replicator/client"
	"replicator/internal/cli/fileimport"
	"replicator/internal/node/localmesh/meshtest"
)

// An intake drops the ids that it has seen, as a region does, and refuses
// publishes once it holds limit events.
type intake struct {
	mu    sync.Mutex
	ids   map[string]bool
	limit int
	ack   string
}

func (in *intake) serve(w http.ResponseWriter, r *http.Request) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if r.URL.Path == "/v1/rules" {
		w.Header().Set("Rules-Version", "0")
		fmt.Fprint(w, "{}")
		return
	}
	var events []struct{ ID string }
	if err := json.NewDecoder(r.Body).Decode(&events); err != nil || len(in.ids) >= in.limit {
		w.WriteHeader(http.StatusForbidden)
		return
	}
	var receipt client.Receipt
	for _, e := range events {
		if in.ids[e.ID] {
			receipt.Duplicates++
		} else {
			receipt.Accepted++
		}
		in.ids[e.ID] = true
	}
	in.ack, receipt.Cursor = r.URL.Query().Get("ack"), fmt.Sprint("c", len(in.ids))
	_ = json.NewEncoder(w).Encode(receipt)
}

func (in *intake) state() (held int, ack string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	return len(in.ids), in.ack
}

func fileToPublish(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "rows.csv")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestPublishCanBeRunAgainAfterStoppingHalfway(t *testing.T) {
	in := &intake{ids: map[string]bool{}, limit: 1}
	args := []string{"publish", "s", fileToPublish(t, "k,n\n"+strings.Repeat("a,1\n", 2500)), "--type", "t", "--ack", "all", "--json", "--server", mockServer(t, in.serve)}
	_, stderr := invoke(t, 1, args...)
	before, _ := in.state()
	mustContain(t, stderr, fmt.Sprint(before, " events were acknowledged"), "run again")

	in.mu.Lock()
	in.limit = 1e6
	in.mu.Unlock()
	stdout, stderr := invoke(t, 0, args...)
	want := fmt.Sprintf(`{"accepted":%d,"duplicates":%d,"differing":0,"cursor":"c2500","rows":2500}`+"\n", 2500-before, before)
	if _, ack := in.state(); stdout != want || stderr != "" || ack != "all" {
		t.Errorf("got %q and %q with ack %q, want %q", stdout, stderr, ack, want)
	}
}

func TestPublishCountsAFileOnceAcrossRegionsAndSpellings(t *testing.T) {
	mesh := meshtest.Start(t, "a", "b")
	publish := func(region, content string) string {
		stdout, _ := invoke(t, 0, "publish", "s", fileToPublish(t, content), "--type", "t", "--time-column", "day", "--ack", "all", "--json", "--server", mesh.URL(region))
		return stdout
	}
	mustContain(t, publish("a", "day,n\n"+strings.Repeat("2024-01-13,1.5\n", 1500)), `"accepted":1500,"duplicates":0`)
	mustContain(t, publish("b", "N;Day\r\n"+strings.Repeat("1,50;13.01.2024\r\n", 1501)), `"accepted":1,"duplicates":1500`)
}

func TestPublishSendsNothingIfAnyFileIsBad(t *testing.T) {
	in := &intake{ids: map[string]bool{}, limit: 1e6}
	_, stderr := invoke(t, 1, "publish", "s", fileToPublish(t, "k,n\na,1\n"), fileToPublish(t, "k,n\na,1\nb,2,3\n"), "--type", "t", "--server", mockServer(t, in.serve))
	mustContain(t, stderr, "rows.csv line 3", "nothing was published")
	if held, _ := in.state(); held != 0 {
		t.Errorf("%d events were sent", held)
	}
}

func TestPublishFailsOver(t *testing.T) {
	in := &intake{ids: map[string]bool{}, limit: 1e6}
	down := mockServer(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
	stdout, _ := invoke(t, 0, "publish", "s", fileToPublish(t, "k,n\na,1\nb,2\n"), "--type", "t", "--server", down+","+mockServer(t, in.serve))
	if got := strings.Join(strings.Fields(stdout), " "); got != "STREAM ROWS ACCEPTED DUPLICATES CURSOR s 2 2 0 c2" {
		t.Error(got)
	}
}

func TestPublishDryRunOfStandardInput(t *testing.T) {
	var stdout, stderr bytes.Buffer
	status := Run(t.Context(), []string{"publish", "s", "--dry-run", "--type", "t", "--id-column", "K", "--numbers", "n", "--null", ""},
		strings.NewReader("Title\nk;n;x;y\na;1,5;;<\u202e>\n"), &stdout, &stderr)
	const want = `{"specversion":"1.0","id":"a","source":"replicator/publish","type":"t","sourcerow":1,"datacontenttype":"application/json","data":{"k":"a","n":1.5,"x":null,"y":"<\u202e>"}}` + "\n"
	if status != 0 || stdout.String() != want {
		t.Errorf("status %d: %s%s", status, &stdout, &stderr)
	}
	mustContain(t, stderr.String(), "standard input: line 2 is the header")
}

func TestPublishUsage(t *testing.T) {
	path := fileToPublish(t, "k,n\na,1\n")
	for want, args := range map[string][]string{
		"the stream comes first": {path},
		"--type":                 {"s", path},
		"--ack":                  {"s", path, "--type=t", "--ack=some"},
		"--zone":                 {"s", path, "--type=t", "--zone=Nowhere"},
		"--delimiter":            {"s", path, "--type=t", "--delimiter=ab"},
		"--encoding":             {"s", path, "--type=t", "--encoding=morse"},
		"not both":               {"s", path, "--type=t", "--subject=a", "--subject-column=k"},
	} {
		_, stderr := invoke(t, 2, append([]string{"publish", "--dry-run"}, args...)...)
		mustContain(t, stderr, want)
	}
}

func TestPublishProgressNamesStageAndFile(t *testing.T) {
	var out bytes.Buffer
	progress := publishProgress{out: &out}
	progress.update(fileimport.Publishing, "dir/a\x1b.csv", 50, 100)
	progress.clear()
	mustContain(t, out.String(), `publishing a\x1b.csv`, "50%")
}

func TestPublishDoesNotTakeAFileForTheStream(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"january.csv", "february.csv", "usage"} {
		if err := os.WriteFile(name, []byte("customer,cost\nacme,1\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	_, stderr := invoke(t, 2, "publish", "january.csv", "february.csv", "--type", "t", "--dry-run")
	mustContain(t, stderr, "january.csv is a file; name the stream first")
	invoke(t, 0, "publish", "usage", "february.csv", "--type", "t", "--dry-run")
	invoke(t, 0, "publish", "imports.csv", "february.csv", "--type", "t", "--dry-run")
}
