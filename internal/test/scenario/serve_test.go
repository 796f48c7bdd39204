package scenario

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"
	"testing"

	"replicator/client"
	"replicator/internal/test/testenv"
)

func TestDuplicatesAreKnownAfterKill9(t *testing.T) {
	f := startFleet(t, "a b")
	ids := numbered("e", 1000)
	wantReceipt(t, f.publish("a", "s", events(ids...)), 1000, 0)
	f.signal("a", syscall.SIGKILL)
	f.serve("a")
	wantReceipt(t, f.publish("a", "s", events(ids...)), 0, 1000)
	f.converge(1000)
	wantIDs(t, "in b", f.ids("b", "s", client.Query{}), ids...)
}

func TestAFlippedBitStopsTheRegionAndNamesItsPlace(t *testing.T) {
	f := startFleet(t, "a b")
	f.isolate("a")
	ids := numbered("e", 20)
	for _, id := range ids {
		f.publish("a", "s", bulky(1000, id))
	}
	f.signal("a", syscall.SIGKILL)
	path := segments(t, filepath.Join(f.dir, "a"))[0]
	flipped := flipBit(t, path, 10_000)
	damaged, err := os.ReadFile(path)
	must(t, err)

	f.isolate("")
	p := f.run("serve", "--config", f.file("a"))
	p.wantExit(t, 1, path, "at offset")
	offset, err := strconv.Atoi(regexp.MustCompile(`at offset (\d+)`).FindStringSubmatch(p.output())[1])
	if err != nil || offset > flipped || offset < flipped-2000 {
		t.Errorf("the damage is at %d, but offset %d is named (%v)", flipped, offset, err)
	}
	if after, err := os.ReadFile(path); err != nil || string(after) != string(damaged) {
		t.Errorf("the damaged file was changed (%v)", err)
	}
	wantIDs(t, "spread to b", f.ids("b", "s", client.Query{}))

	flipBit(t, path, flipped)
	f.serve("a")
	f.converge(len(ids))
	wantIDs(t, "after the repair", f.ids("b", "s", client.Query{}), ids...)
}

func TestServeHoldsItsDirectoryAndStopsCleanlyOnSIGTERM(t *testing.T) {
	f := startFleet(t, "a b")
	f.publish("a", "s", events("x"))
	f.run("serve", "--config", f.file("a")).wantExit(t, 1, filepath.Join(f.dir, "a"), "in use")
	f.publish("a", "s", events("y"))
	f.signal("a", syscall.SIGTERM).wantExit(t, 0)
	f.serve("a")
	f.converge(2)
}

func TestAzureTracesCountOnceThroughAPartition(t *testing.T) {
	conv, code := testenv.Shared(t, "data/azure-llm/conv.csv"), testenv.Shared(t, "data/azure-llm/code.csv")
	f := startFleet(t, "sao-paulo virginia frankfurt")
	f.eventually(f.healthy)
	f.isolate("frankfurt")
	for _, load := range []struct{ region, file, subject string }{{"sao-paulo", conv, "conv"}, {"virginia", code, "code"}, {"frankfurt", conv, "conv"}} {
		f.run("publish", "usage", load.file, "--server", f.process(load.region).http,
			"--type", "llm.request", "--subject", load.subject, "--time-column", "TIMESTAMP").wantExit(t, 0)
	}
	if s := f.status("frankfurt"); s.UnsettledEvents != 19366 {
		t.Fatalf("frankfurt should hold its own 19366 events and no others, unsettled: %+v", s)
	}
	f.isolate("")
	f.converge(28185)

	var order []string
	for _, region := range f.regions {
		settled, _ := f.read(region, "usage", client.Query{Settled: true, Limit: 10000})
		var tokens int64
		var places []string
		for _, e := range settled {
			var row struct{ GeneratedTokens json.Number }
			must(t, json.Unmarshal(e.Data, &row))
			n, err := row.GeneratedTokens.Int64()
			must(t, err)
			tokens, places = tokens+n, append(places, e.OriginRegion+" "+e.ID)
		}
		if len(settled) != 28185 || tokens != 4334561 {
			t.Errorf("%s has %d events with %d tokens, want 28185 with 4334561", region, len(settled), tokens)
		}
		if order == nil {
			order = places
		}
		wantIDs(t, "settled order in "+region, places, order...)
	}
	if live := f.ids("frankfurt", "usage", client.Query{Limit: 10000}); len(live) != 28185 {
		t.Errorf("the live feed gives %d events, want 28185", len(live))
	}
}

// segments returns the paths of a data directory's journal segments, oldest first.
func segments(t *testing.T, dataDir string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dataDir, "journal", "*.log"))
	must(t, err)
	return paths
}

func flipBit(t *testing.T, path string, offset int) int {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	data[offset] ^= 0x10
	must(t, os.WriteFile(path, data, 0o600))
	return offset
}
