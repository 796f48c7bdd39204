package cluster_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"replicator/internal/cluster"
	"replicator/internal/config"
	"replicator/internal/node/localmesh/meshtest"
)

func TestEveryNodeIsReplacedByAnEmptyOne(t *testing.T) {
	t.Parallel()
	r := three(t)
	for i, name := range []string{"a", "b", "c"} {
		r.publish(name, 10*i, 10*i+10)
		r.stop(name)
		r.wipe(name)
		r.start(name)
		r.whole()
	}
	if receipt := r.publish("a", 0, 31); receipt.Accepted != 1 {
		t.Errorf("thirty old events and a new one: %+v", receipt)
	}
	r.hold(31)
}

func TestAnEmptyNodeNeitherFoundsNorVotes(t *testing.T) {
	t.Parallel()
	r := three(t)
	r.stop("c")
	r.publish("a", 0, 5) // only a and b have these
	r.stop("a", "b")
	r.wipe("a")
	r.start("a", "c")
	// Raft has given up on some elections by the time that a client has.
	for range 3 {
		if _, err := r.impatient("c").Publish(t.Context(), "s", events(5, 6)); err == nil {
			t.Fatal("an empty node and one that is behind took a publish")
		}
	}
	r.start("b")
	r.whole()
	r.hold(5)
}

func TestARegionGrowsWithItsData(t *testing.T) {
	t.Parallel()
	r := newRegion(t, "eu", "c")
	r.start("c")
	r.publish("c", 0, 100)
	before := r.hold(100)
	r.stop("c")
	r.edit("a", "b", "c")
	r.start("a", "b", "c")
	r.whole()
	if after := r.hold(100); after != before {
		t.Errorf("the digest was %s, and is %s", before, after)
	}

	r.edit("a", "b", "c", "d", "e")
	r.start("d", "e")
	for _, name := range []string{"a", "b", "c"} {
		r.stop(name)
		r.start(name)
	}
	r.whole()
	r.stop("c", "a")
	if receipt := r.publish("e", 99, 101); receipt.Accepted != 1 {
		t.Errorf("an old event and a new one: %+v", receipt)
	}
	r.hold(101)

	r.files["c"].Cluster = config.Cluster{}
	r.wantFailure("c", cluster.ErrNotAlone)
	if err := os.WriteFile(filepath.Join(r.files["c"].DataDir, "raft", "state"), []byte("damaged"), 0o600); err != nil {
		t.Fatal(err)
	}
	r.wantFailure("c", cluster.ErrNotAlone)
}

func TestForeignDataAndJoiningAreRefused(t *testing.T) {
	t.Parallel()
	r := newRegion(t, "eu", "c")
	r.start("c")
	r.stop("c")
	foreign := r.files["c"].DataDir
	r.files["c"].DataDir += "-empty"
	r.edit("a", "b", "c")
	r.start("b", "c")
	r.files["a"].Join = true
	r.wantFailure("a", cluster.ErrNotAdmitted)

	r.files["a"].Join = false
	r.start("a")
	r.whole()
	r.stop("c")
	r.files["c"].DataDir = foreign
	r.wantFailure("c", cluster.ErrForeignData)
}

func TestTheLogIsBoundedAndALaggardGetsACopy(t *testing.T) {
	t.Parallel()
	r := newRegion(t, "eu", "a", "b", "c")
	r.keepLog = 8 << 10
	r.start("a", "b", "c")
	r.whole()
	leader, followers := r.roles()
	r.stop(followers[0])
	for i := range 40 {
		r.publish(leader, 500*i, 500*i+500) // over 320 KB, in identities alone
	}
	meshtest.Eventually(t, func() error {
		size := int64(0)
		for _, path := range must(filepath.Glob(filepath.Join(r.files[leader].DataDir, "raft", "*.wal"))) {
			if info, err := os.Stat(path); err == nil {
				size += info.Size()
			}
		}
		if size > 16*r.keepLog {
			return fmt.Errorf("the log has %d bytes", size)
		}
		return nil
	})
	r.start(followers[0])
	r.hold(20000)
	r.stop(r.up()...)
	r.start("a", "b", "c")
	r.publish(followers[0], 19999, 20001)
	r.hold(20001)
}

func TestAFlippedBitStopsOneNode(t *testing.T) {
	t.Parallel()
	r := three(t)
	for i, pattern := range []string{"journal/*.log", "raft/*.wal"} {
		for k := range 10 {
			r.publish("a", 1000*i+100*k, 1000*i+100*k+100)
		}
		r.hold(1000*i + 1000)
		r.stop("b")
		dir := r.files["b"].DataDir
		path := append(must(filepath.Glob(filepath.Join(dir, pattern))), must(filepath.Glob(filepath.Join(dir, "copy-*", pattern)))...)[0]
		data := must(os.ReadFile(path))
		data[len(strings.TrimRight(string(data), "\x00"))/2] ^= 4
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		wantText(t, fmt.Sprint(r.failure("b")), path, "at offset")
		digest := r.hold(1000*i + 1000)

		r.wipe("b")
		r.start("b")
		r.whole()
		if r.hold(1000*i+1000) != digest {
			t.Error("the digest has changed")
		}
	}
}
