package scenario

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"replicator/internal/brokers"
	"replicator/internal/brokers/brokertest"
	"replicator/internal/config"
	"replicator/internal/fold"
	"replicator/internal/fold/control"
	"replicator/internal/fold/keyed"
	"replicator/internal/journal"
	"replicator/internal/journal/batch"
	"replicator/internal/journal/consumers"
	"replicator/internal/mesh/membership"
	"replicator/internal/mesh/sources"
	"replicator/internal/mesh/versions"
	"replicator/internal/node"
	"replicator/internal/storage/disk"
)

var keep = flag.String("keep", "", "write a data directory to "+keptDir+"/`NAME`.tar.gz")

const (
	maxKept = 300 << 10
	// keptToken opens only the regions of this test.
	keptToken = "not-a-secret"
)

var keptPaths = []string{
	"/v1/digest", "/v1/digests", "/v1/rules", "/v1/conflicts?state=open", "/v1/conflicts?state=resolved",
	"/v1/streams/orders/keys", "/v1/streams/notes/keys", "/v1/streams/s/consumers/reader",
	"/v1/streams/s/events?order=settled", "/v1/streams/s/events", "/v1/streams/payments/events?order=settled",
	"/v1/streams/join.clicks/events", "/v1/streams/window.tumbling/events", "/v1/streams/sys.rejected/events",
	"/v1/windows/tumbling", "/v1/windows/sliding", "/v1/windows/session", "/v1/windows/calendar",
	"/v1/sagas/checkout/finished", "/v1/sagas/checkout/running",
	"/v1/changes", "/v1/streams/profiles/keys", "/v1/streams/usage/events?order=settled",
}

// TestKeepADataDirectory makes what TestKeptDataDirectoriesGiveTheirAnswers reads. Every new kind of record belongs in it.
func TestKeepADataDirectory(t *testing.T) {
	if *keep == "" {
		t.Skip("pass -keep NAME to write a data directory")
	}
	tokens := filepath.Join(t.TempDir(), "tokens.yaml")
	must(t, os.WriteFile(tokens, fmt.Appendf(nil, "[{name: keeper, sha256: %x, role: admin}]", sha256.Sum256([]byte(keptToken))), 0o600))
	newer, topics := map[string]bool{}, brokertest.NewMemory()
	m, root := start(t, "a b c", func(o *node.Options) {
		o.Config.Tokens = tokens // so that changes have authors
		if newer[o.Config.Name] {
			level := versions.Supported()
			level.Semantics++
			o.Seams.Supports = level
		}
		if o.Config.Name == "b" {
			o.Seams.Broker = func(config.Broker) brokers.Broker { return topics }
			o.Config.Brokers = []config.Broker{{
				Kind: config.Kafka, Sources: []config.Source{{Topic: "in", Stream: "usage", Subscription: "s"}}, Sinks: []config.Sink{{Stream: "s", Topic: "out"}},
			}}
		}
	}), t.TempDir()
	m.users = newUsersWithToken(t, m.regions, m.address, keptToken)
	m.apply("retention: 5s\n")
	m.publish("a", "old", events("trimmed"))
	m.trimOnce("a")
	m.apply(keptRules)
	m.pass(3 * time.Second) // trimming goes by a checkpoint, so it ends a little later
	must(t, m.Restart("a"))
	m.pass(2 * time.Second)
	must(t, m.Stop("a"))
	must(t, os.CopyFS(filepath.Join(root, "earlier"), os.DirFS(m.DataDir("a"))))
	must(t, os.RemoveAll(filepath.Join(root, "earlier", "journal")))
	must(t, m.Restart("a"))

	m.writeEveryKind()
	m.bridgeEveryKind(topics)
	m.finalizeInVain(newer)
	m.forkAndRejoin()
	m.settle(m.publish("a", "s", events("last")).Cursor)
	m.eventually(m.healthy)
	kept := keptAnswers{Answers: map[string]any{}}
	for _, path := range keptPaths {
		answer, err := answerAt(t, m.URL("a")+path)
		must(t, err)
		// These follow the ticks, and not the data.
		fields := answer.(map[string]any)
		if path != "/v1/streams/s/consumers/reader" {
			for _, name := range []string{"cursor", "watermark", "waiting_for", "members", "held_by"} {
				delete(fields, name)
			}
		}
		kept.Answers[path] = answer
	}
	operate(t, nil, 0, []string{"backup", filepath.Join(root, "backup.tar"), "--server", m.URL("a"), "--token", keptToken})
	must(t, m.Stop("a"))
	kept.Elapsed = m.clock.Elapsed()
	text, err := json.MarshalIndent(kept, "", " ")
	must(t, errors.Join(err, os.WriteFile(filepath.Join(root, "answers.json"), text, 0o600), os.CopyFS(filepath.Join(root, "a"), os.DirFS(m.DataDir("a")))))

	missing := lacking(t, m.DataDir("a"))
	must(t, unless(len(missing) == 0, "the journal lacks %q", missing))
	keepCluster(t, filepath.Join(root, "cluster"))
	packed := pack(t, root)
	must(t, unless(len(packed) <= maxKept, "it takes %d bytes, over the limit of %d", len(packed), maxKept))
	must(t, errors.Join(os.MkdirAll(keptDir, 0o750), os.WriteFile(filepath.Join(keptDir, *keep+".tar.gz"), packed, 0o600)))
}

// lacking returns the kinds of record that the journal of a data directory does not hold.
func lacking(t *testing.T, dir string) []string {
	j, err := journal.Open(journal.Options{FS: disk.OS{}, Dir: filepath.Join(dir, "journal")})
	must(t, err)
	defer j.Close()
	held := map[string]bool{"a cut": len(j.Cuts()) > 0, "a trimmed part": len(j.Trimmed()) > 0}
	for r := j.NewReader(j.Trimmed().Clock(), journal.Query{}); ; {
		b, err := r.Next()
		must(t, err)
		if b == nil {
			break
		}
		_, isDecision := keyed.DecidedStream(b.Stream)
		kinds := map[string]bool{"a tick": b.Kind == batch.Tick, "stranded events": b.Stranded != nil, "a resolution": isDecision, "a switch": false}
		for _, topic := range []string{consumers.Topic, fold.RulesTopic, control.ReportTopic, control.DeadLettersTopic, membership.Topic, sources.Topic, versions.Topic} {
			kinds[topic] = b.Stream == topic
		}
		if b.Stream == versions.Topic {
			rec, err := versions.ReadRecord(b.Record())
			must(t, err)
			kinds["a switch"] = rec.Switch && rec.Author != ""
		}
		for kind, is := range kinds {
			held[kind] = held[kind] || is
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(held)), func(kind string) bool { return held[kind] })
}
