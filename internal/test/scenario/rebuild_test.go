package scenario

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"replicator/client"
	"replicator/internal/datadir"
	"replicator/internal/node"
	"replicator/internal/node/localmesh"
)

// startUnchecked starts a lone region, a, which may end with a failure.
func startUnchecked(t *testing.T) *mesh {
	t.Helper()
	m := &mesh{clock: newPushClock()}
	var err error
	m.Mesh, err = localmesh.Start(localmesh.Options{Dir: t.TempDir(), Regions: []string{"a"}, Tune: func(o *node.Options) {
		o.Config.Listen.HTTP, o.Seams.Clock = "127.0.0.1:0", m.clock
	}})
	must(t, err)
	t.Cleanup(func() { _ = m.Close() })
	m.users = newUsers(t, []string{"a"}, func(region string) string {
		address, _, _ := m.Node(region).Addresses()
		return address
	})
	return m
}

func (m *mesh) stopsWith(region string, words ...string) {
	m.t.Helper()
	if err := m.failure(region); err == nil || !containsAll(err.Error(), words) {
		m.t.Fatalf("%s stopped with %v, want %q", region, err, words)
	}
}

// stateFile returns the path of a bbolt file in the set that is in use.
func (m *mesh) stateFile(region, name string) string {
	copies, err := filepath.Glob(filepath.Join(m.DataDir(region), "copy-*", name))
	must(m.t, err)
	if len(copies) == 0 {
		return filepath.Join(m.DataDir(region), name)
	}
	return copies[len(copies)-1]
}

func (m *mesh) rebuilt(region string, files ...string) func() error {
	return func() error {
		if _, err := m.clients[region].Status(m.t.Context()); err != nil {
			return err
		}
		return m.alarmed(region, "state-rebuilt", files...)()
	}
}

func TestDamagedStateIsRebuiltAtStart(t *testing.T) {
	m := start(t, "a b")
	m.apply(shopRules)
	m.publish("b", "orders", keyedWrite("kept", "changed", "k", ""))
	m.publish("b", "carts", keyedWrite("cart", "placed", "k", ""))
	m.await(1, "payments")
	for _, name := range []string{"state.db", "dedup.db", "sagas.db"} {
		for _, harm := range []func(path string){
			func(path string) { must(t, os.Remove(path)) },
			func(path string) { spoil(t, path, 20, os.Getpagesize()+20) },
		} {
			must(t, m.Stop("b"))
			harm(m.stateFile("b", name))
			must(t, m.Restart("b"))
			must(t, m.rebuilt("b", name)())
			wantIDs(t, "the key", column([]json.RawMessage{m.key("b", "k").Event}, "id"), "kept")
			wantReceipt(t, m.publish("b", "orders", keyedWrite("kept", "changed", "k", "")), 0, 1)
			m.eventually(m.sagaIs("b", "k", "running"))
		}
		_, err := os.Stat(m.stateFile("b", name+".damaged"))
		must(t, err)
	}
	m.settle(m.publish("b", "s", events("last")).Cursor)
	m.converge(int(m.settledEvents("a")))
	wantIDs(t, "commands", column(m.raw("a", "payments", client.Query{}), "type"), "charge")
	m.clock.push(11 * time.Minute)
	m.hurry(m.healthy)
}

func TestDamageMetWhileRunningIsRebuiltOnceAndThenStopsTheNode(t *testing.T) {
	t.Parallel()
	m := startUnchecked(t)
	m.apply(lastWriterWins)
	// A store reads a very small run from its heap, and not from the file.
	m.publish("a", "orders", keyedWrite("kept", "changed", "k", `{"note":"marked","more":"`+strings.Repeat("x", 4000)+`"}`))
	m.converge(1)
	must(t, m.Restart("a"))
	spoilText(t, m.stateFile("a", "state.db"), "marked")
	if key, err := m.clients["a"].Key(t.Context(), "orders", "k", client.KeyQuery{}); err == nil {
		t.Fatalf("a damaged key was served: %s", key.Event)
	}
	m.eventually(m.rebuilt("a", "state.db"))
	wantIDs(t, "the key", column([]json.RawMessage{m.key("a", "k").Event}, "data.note"), "marked")

	spoilText(t, m.stateFile("a", "state.db"), "marked")
	archive, _, err := m.clients["a"].Backup(t.Context())
	if err == nil {
		_, err = io.Copy(io.Discard, archive)
		must(t, archive.Close())
	}
	must(t, unless(err != nil, "damaged state was backed up in silence"))
	m.stopsWith("a", "damaged again", "state.db")
	must(t, m.Restart("a"))
	m.converge(1)
}

func TestARebuildPassesAgainThroughChangesOfMembers(t *testing.T) {
	m := start(t, "a b c d")
	m.publish("d", "s", events("from-d"), client.WithAck(client.AckAll))
	must(t, m.Stop("d"))
	m.publish("a", "s", events("unseen-by-d"))
	_, err := m.clients["a"].RemoveRegions(t.Context(), client.Removal{Regions: []string{"d"}}, client.ChangeOptions{Timeout: time.Minute})
	must(t, err)
	m.regions = []string{"a", "b", "c"}
	m.converge(2)
	must(t, m.Stop("c"))
	must(t, os.RemoveAll(m.DataDir("c")))
	m.publish("b", "s", events("unseen-by-c"))
	must(t, m.Restart("c"))
	m.rejoinOnce("c")
	m.converge(4)

	for _, region := range m.regions {
		must(t, m.Stop(region))
		must(t, os.Remove(m.stateFile(region, "state.db")))
	}
	for _, region := range []string{"c", "a", "b"} {
		must(t, m.Restart(region))
		wantIDs(t, "settled at once in "+region, m.ids(region, "s", client.Query{Settled: true}), "from-d", "unseen-by-d", "unseen-by-c")
	}
	m.publish("c", "s", events("last"))
	m.converge(5)

	backup := m.backUp("a")
	operate(t, nil, 1, []string{"restore", backup, "--config", regionFile(t, "d", t.TempDir(), "a", "b", "c")}, "d is no member")
	for _, region := range m.regions {
		m.restoreOver(region, backup)
	}
	for _, region := range m.regions {
		must(t, m.Restart(region))
	}
	m.publish("c", "s", events("restored"))
	m.converge(6)
}

// trimOnce waits until a region's journal has lost its first segment.
func (m *mesh) trimOnce(region string) {
	m.t.Helper()
	m.hurry(func() error {
		_, err := os.Stat(filepath.Join(m.DataDir(region), "journal", "base"))
		return err
	})
}

func TestStateThatCannotBeRebuiltIsFetched(t *testing.T) {
	m := start(t, "a b")
	m.apply("retention: 5s\n" + lastWriterWins)
	m.publish("a", "orders", keyedWrite("kept", "changed", "k", ""))
	m.trimOnce("b")
	must(t, m.Stop("b"))
	spoil(t, m.stateFile("b", "state.db"), 20, os.Getpagesize()+20)
	operate(t, nil, 1, []string{"check", m.DataDir("b")}, "cannot be rebuilt")
	must(t, m.Restart("b"))
	m.eventually(m.alarmed("b", "standby", "state.db", "region rejoin"))
	m.rejoinOnce("b")
	wantIDs(t, "the key", column([]json.RawMessage{m.key("b", "k").Event}, "id"), "kept")
	m.converge(2)
}

func TestALoneRegionThatCannotRebuildNamesRestore(t *testing.T) {
	m := start(t, "a")
	m.apply("retention: 5s\n")
	m.trimOnce("a")
	must(t, m.Stop("a"))
	must(t, os.Remove(m.stateFile("a", "dedup.db")))
	for range 2 {
		if err := m.Restart("a"); !errors.Is(err, datadir.ErrStateLost) || !containsAll(err.Error(), []string{"dedup.db", "replicator restore"}) {
			t.Fatalf("the start gave %v", err)
		}
	}
}
