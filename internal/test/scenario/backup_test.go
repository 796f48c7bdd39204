package scenario

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"replicator/client"
	"replicator/internal/cli"
	"replicator/internal/datadir"
)

// operate runs a command line, and requires its exit status and words in its output. It returns standard output.
func operate(t *testing.T, stdin []byte, status int, line []string, words ...string) []byte {
	t.Helper()
	var stdout, stderr bytes.Buffer
	got := cli.Run(t.Context(), line, bytes.NewReader(stdin), &stdout, &stderr)
	if output := stderr.String() + stdout.String(); got != status || !containsAll(output, words) {
		t.Fatalf("%q ended with %d and %.2000q, want %d and %q", line, got, output, status, words)
	}
	return stdout.Bytes()
}

func regionFile(t *testing.T, region, dataDir string, mesh ...string) string {
	t.Helper()
	var peers []string
	for i, peer := range mesh {
		if peer != region {
			peers = append(peers, fmt.Sprintf("%s: '127.0.0.1:%d'", peer, i+1))
		}
	}
	path := filepath.Join(t.TempDir(), "region.yaml")
	must(t, os.WriteFile(path, fmt.Appendf(nil, "region: %s\ndata_dir: %q\nlisten: {http: '127.0.0.1:0', link: '127.0.0.1:0'}\npeers: {%s}\n", region, dataDir, strings.Join(peers, ", ")), 0o600))
	return path
}

func (m *mesh) backUp(region string) string {
	m.t.Helper()
	path := filepath.Join(m.t.TempDir(), "backup.tar")
	operate(m.t, nil, 0, []string{"backup", path, "--server", m.URL(region)}, "saved and verified")
	return path
}

// restoreOver stops a region, and replaces its data.
func (m *mesh) restoreOver(region, backup string, words ...string) {
	m.t.Helper()
	must(m.t, m.Stop(region))
	must(m.t, os.RemoveAll(m.DataDir(region)))
	operate(m.t, nil, 0, []string{"restore", backup, "--config", regionFile(m.t, region, m.DataDir(region), m.regions...)}, words...)
}

// rejoinOnce asks for a rejoin until one begins, and waits until the region is a member.
func (m *mesh) rejoinOnce(region string) {
	m.t.Helper()
	m.eventually(func() error {
		answer, err := m.clients[region].Rejoin(m.t.Context())
		return unless(err == nil && answer.State == "started", "%s does not rejoin: %v %v", region, answer, err)
	})
	m.eventually(func() error {
		_, err := m.clients[region].Publish(m.t.Context(), "probes", events(region), client.WithAck(client.AckAll))
		return err
	})
}

// fingerprints returns the sum of every file and the name of every folder below dir.
func fingerprints(t *testing.T, dir string) map[string][sha256.Size]byte {
	t.Helper()
	sums := map[string][sha256.Size]byte{}
	must(t, filepath.WalkDir(dir, func(path string, e fs.DirEntry, err error) error {
		var data []byte
		if err == nil && !e.IsDir() {
			data, err = os.ReadFile(path)
		}
		sums[path] = sha256.Sum256(data)
		return err
	}))
	return sums
}

const shopRules = `
streams: {orders: {conflicts: {policy: last-writer-wins}}}
sagas:
  checkout:
    start: {stream: carts, type: placed}
    steps: [{name: pay, stream: payments, command: charge, timeout: 24h}]
`

func TestOneBackupUnderLoadBringsBackAWholeMesh(t *testing.T) {
	m := start(t, "a b c", segmentSize(8<<10))
	m.apply(shopRules)
	m.publish("b", "orders", keyedWrite("kept", "changed", "k", ""), client.WithAck(client.AckAll))
	m.publish("c", "carts", keyedWrite("cart", "placed", "k", ""), client.WithAck(client.AckAll))
	m.await(1, "payments")
	var stop atomic.Bool
	var writers sync.WaitGroup
	for _, region := range m.regions {
		writers.Go(func() {
			for i := 0; !stop.Load(); i++ {
				if _, err := m.clients[region].Publish(t.Context(), "s", bulky(500, fmt.Sprint(region, i))); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	m.await(30, "s")
	before := m.ids("a", "s", client.Query{})
	backup := m.backUp("a")
	stop.Store(true)
	writers.Wait()
	m.publish("a", "s", events("later"))

	for _, region := range m.regions {
		m.restoreOver(region, backup, "each of a, b, c")
		operate(t, nil, 0, []string{"check", m.DataDir(region)}, "is sound")
	}
	for _, region := range m.regions {
		must(t, m.Restart(region))
	}
	restored := m.ids("b", "s", client.Query{})
	if len(restored) < len(before) || !slices.Equal(restored[:len(before)], before) || slices.Contains(restored, "later") {
		t.Fatalf("the backup has %q, want all of %q and nothing later", restored, before)
	}
	var cursors []string
	for _, region := range m.regions {
		wantReceipt(t, m.publish(region, "orders", keyedWrite("kept", "changed", "k", "")), 0, 1)
		cursors = append(cursors, m.publish(region, "s", events("new-"+region)).Cursor)
	}
	m.settle(cursors...)
	m.eventually(m.healthy)
	m.converge(int(m.settledEvents("a")))
	for _, region := range m.regions {
		wantIDs(t, "in "+region, sorted(m.ids(region, "s", client.Query{Settled: true})), sorted(slices.Concat(restored, []string{"new-a", "new-b", "new-c"}))...)
	}

	commands := m.inbox("c", "payments", "charge")
	wantIDs(t, "commands at home", column(commands, "subject"), "k")
	m.publish("c", "payments", []json.RawMessage{answerTo(commands[0], "paid", "done", "")})
	m.eventually(m.sagaIs("a", "k", "completed"))
}

func (u users) settledEvents(region string) uint64 {
	u.t.Helper()
	digest, err := u.clients[region].Digest(u.t.Context())
	must(u.t, err)
	return digest.Events
}

func (u users) sagaIs(region, id, state string) func() error {
	return func() error {
		saga, err := u.clients[region].Saga(u.t.Context(), "checkout", id)
		return unless(err == nil && saga.State == state, "saga %s is %q (%v), want %s", id, saga.State, err, state)
	}
}

func TestARestoreIntoALiveMeshIsMendedByARejoin(t *testing.T) {
	m := start(t, "a b c")
	m.publish("b", "s", events("before"), client.WithAck(client.AckAll))
	backup := m.backUp("b")
	m.publish("b", "s", events("after"), client.WithAck(client.AckAll))
	m.restoreOver("b", backup, "rollback", "region rejoin")
	must(t, m.Restart("b"))
	m.rejoinOnce("b")
	m.converge(3)
	wantIDs(t, "in b", m.ids("b", "s", client.Query{}), "before", "after")
}

func TestARefusedBackupOrRestoreChangesNothing(t *testing.T) {
	m := start(t, "a b")
	m.publish("a", "s", events("x"))
	backup := m.backUp("a")
	whole, err := os.ReadFile(backup)
	must(t, err)
	changed := slices.Clone(whole)
	changed[len(changed)/2] ^= 1

	root := t.TempDir()
	target := filepath.Join(root, "not", "yet")
	empty := fingerprints(t, root)
	for words, c := range map[string]struct {
		data   []byte
		config string
	}{
		"cut short":                 {whole[:len(whole)-1], regionFile(t, "a", target, "a", "b")},
		"its sum is not":            {changed, regionFile(t, "a", target, "a", "b")},
		"not the start of a backup": {[]byte("region: a\n"), regionFile(t, "a", target, "a", "b")},
		"another mesh, [a, b]":      {whole, regionFile(t, "a", target, "a", "z")},
		"`peers` name [a]":          {whole, regionFile(t, "a", root)},
		"z is no member":            {whole, regionFile(t, "z", target, "a", "b")},
	} {
		operate(t, c.data, 1, []string{"restore", "-", "--config", c.config}, "was not restored", words)
		if left := fingerprints(t, root); !maps.Equal(left, empty) {
			t.Fatalf("after %q there is %v", words, slices.Collect(maps.Keys(left)))
		}
	}
	operate(t, whole[:2000], 1, []string{"check", "-"}, "offset 2000", "cut short")
	operate(t, nil, 0, []string{"check", backup}, "a whole backup")
	piped := operate(t, nil, 0, []string{"backup", "-", "--server", m.URL("b")})
	operate(t, piped, 0, []string{"restore", "-", "--config", regionFile(t, "a", target, "a", "b")}, "restored a")

	must(t, m.Stop("b"))
	before, saved := fingerprints(t, m.DataDir("b")), fingerprints(t, filepath.Dir(backup))
	operate(t, nil, 1, []string{"restore", backup, "--config", regionFile(t, "b", m.DataDir("b"), "a", "b")}, "already holds data")
	operate(t, nil, 1, []string{"backup", backup, "--server", m.URL("a")}, "exists", "--force")
	if !maps.Equal(before, fingerprints(t, m.DataDir("b"))) || !maps.Equal(saved, fingerprints(t, filepath.Dir(backup))) {
		t.Fatal("a refusal has changed files")
	}
	operate(t, nil, 0, []string{"backup", backup, "--force", "--server", m.URL("a")})
}

func spoil(t *testing.T, path string, offsets ...int) {
	t.Helper()
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	must(t, err)
	defer f.Close()
	for _, offset := range offsets {
		b := make([]byte, 1)
		_, err = f.ReadAt(b, int64(offset))
		must(t, err)
		_, err = f.WriteAt([]byte{^b[0]}, int64(offset))
		must(t, err)
	}
}

// spoilText changes every copy of a text in a file, and returns their offsets.
func spoilText(t *testing.T, path, text string) (offsets []int) {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	for at := range data {
		if bytes.HasPrefix(data[at:], []byte(text)) {
			offsets = append(offsets, at)
		}
	}
	must(t, unless(len(offsets) > 0, "%s does not hold %q", path, text))
	spoil(t, path, offsets...)
	return offsets
}

func TestCheckListsEveryFaultAndChangesNothing(t *testing.T) {
	m := start(t, "a", segmentSize(2<<10))
	m.apply(lastWriterWins)
	for _, id := range numbered("e", 60) {
		m.publish("a", "orders", keyedWrite(id, "changed", id, fmt.Sprintf(`{"note":"marked-%s-%x"}`, id, sha256.Sum256([]byte(id)))))
	}
	m.converge(60)
	dir := m.DataDir("a")
	operate(t, nil, 1, []string{"check", dir}, "a node is running")
	must(t, m.Stop("a"))
	operate(t, nil, 0, []string{"check", "--config", regionFile(t, "a", dir)}, "is sound")
	operate(t, nil, 1, []string{"check", t.TempDir()}, "not a data directory")

	segment := func(n int, suffix string) string {
		return filepath.Join(dir, "journal", fmt.Sprintf("%012d.%s", n, suffix))
	}
	first := spoilText(t, segment(1, "log"), "marked-e-1-")[0]
	spoilText(t, segment(1, "log"), "marked-e-3-")
	spoil(t, segment(3, "idx"), 20)
	must(t, os.Remove(segment(4, "log")))
	inState := spoilText(t, filepath.Join(dir, "state.db"), "marked-e-30-")
	must(t, os.Truncate(filepath.Join(dir, "dedup.db"), 100))
	must(t, os.Remove(filepath.Join(dir, "sagas.db")))

	before := fingerprints(t, dir)
	var report datadir.Report
	must(t, json.Unmarshal(operate(t, nil, 1, []string{"check", dir, "--json"}, "faults found: 7"), &report))
	var files []string
	for _, f := range report.Faults {
		files = append(files, filepath.Base(f.File))
	}
	wantIDs(t, "faults", files, "000000000001.log", "000000000001.log", "000000000003.idx", "000000000004.log", "dedup.db", "state.db", "sagas.db")
	near := func(f datadir.Fault, at int) bool {
		return f.Offset > 0 && f.Offset <= int64(at) && f.Offset > int64(at)-2048
	}
	if !near(report.Faults[0], first) || !slices.ContainsFunc(inState, func(at int) bool { return near(report.Faults[5], at) }) {
		t.Errorf("the faults are %+v, want them just before %d and one of %d", report.Faults, first, inState)
	}
	if !maps.Equal(before, fingerprints(t, dir)) {
		t.Error("check has changed files")
	}
}

func TestCheckFindsAJournalThatIsBehindTheState(t *testing.T) {
	m := start(t, "a")
	m.publish("a", "s", events("x"))
	m.converge(1)
	must(t, m.Stop("a"))
	must(t, os.Truncate(filepath.Join(m.DataDir("a"), "journal", "000000000001.log"), 40))
	operate(t, nil, 1, []string{"check", m.DataDir("a")}, "offset 29", "state.db shows that it held more")
}

func TestABackupOfADamagedJournalFails(t *testing.T) {
	t.Parallel()
	m := startUnchecked(t)
	m.publish("a", "s", events("marked"))
	m.converge(1)
	spoilText(t, filepath.Join(m.DataDir("a"), "journal", "000000000001.log"), "marked")
	dir := t.TempDir()
	operate(t, nil, 1, []string{"backup", filepath.Join(dir, "backup.tar"), "--server", m.URL("a")}, "broke off")
	if left := fingerprints(t, dir); len(left) > 1 {
		t.Errorf("the failed backup has left %v", slices.Collect(maps.Keys(left)))
	}
	m.stopsWith("a", "damaged", "000000000001.log")
}
