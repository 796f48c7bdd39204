package scenario

import (
	"fmt"
	"testing"
	"time"

	"replicator/client"
	"replicator/internal/node"
)

func TestABackupOfAnOutageBringsBackAWholeMesh(t *testing.T) {
	for source, kept := range map[string][]string{"a": {"before", "prompt"}, "c": {"before", "late"}} {
		t.Run("from "+source, func(t *testing.T) {
			m := start(t, "a b c")
			m.apply(byHandOnly)
			m.publish("b", "s", events("before"))
			m.converge(1)
			m.Isolate("c")
			m.publish("c", "s", events("late"))
			m.suspend("c")
			m.publish("a", "s", events("prompt"))
			m.eventually(m.hasSettled("a", "s", "before", "prompt"))
			backup := m.backUp(source)
			for _, region := range m.regions {
				m.restoreOver(region, backup)
				operate(t, nil, 0, []string{"check", m.DataDir(region)})
			}
			m.Heal()

			// For all that a and b know, c holds votes of theirs that the backup lacks.
			must(t, m.Restart("a"))
			must(t, m.Restart("b"))
			m.publish("a", "s", events("restored"), client.WithAck(client.AckRemote))
			brief := time.Second
			var err error
			if source == "a" {
				_, err = m.clients["a"].ResumeRegion(t.Context(), "c", client.ChangeOptions{Timeout: brief})
			} else {
				_, err = m.clients["a"].SuspendRegion(t.Context(), "c", client.SuspendOptions{Timeout: brief})
			}
			wantRefusal(t, err, 504)

			must(t, m.Restart("c"))
			m.publish("c", "s", events("back"))
			m.resume("c")
			m.suspend("b")
			m.resume("b")
			m.everywhere(append(kept, "restored", "back")...)
		})
	}
}

func TestTheRoomOfAnAwayMemberStaysReserved(t *testing.T) {
	const maxDisk = 6 << 20
	m := start(t, "a b c", segmentSize(64<<10), func(o *node.Options) { o.Config.MaxDisk = maxDisk })
	m.apply(byHandOnly + "retention: 5s")
	m.eventually(m.healthy)
	m.Isolate("c")
	m.suspend("c")
	total := 0
	fill := func(region string) (taken int) {
		for ; ; taken += 5 {
			_, err := m.clients[region].Publish(t.Context(), "s", bulky(10_000, numbered(fmt.Sprint(region, total), 5)...))
			if err != nil {
				wantRefusal(t, err, 503, "share of the disk")
				return taken
			}
			total += 5
			if total*10_000 > maxDisk {
				t.Fatalf("the regions have taken %d events, which no disk holds", total)
			}
		}
	}
	// What the majority has settled cannot be trimmed, so neither time nor a restart gives it more room.
	for round := range 2 {
		for _, region := range m.regions {
			if taken := fill(region); round == 0 && taken*10_000 < maxDisk/8 {
				t.Errorf("%s was refused after only %d events", region, taken)
			}
		}
		must(t, m.Restart("a"))
		m.pass(8 * time.Second)
	}
	m.Heal()
	m.eventually(func() error {
		for _, region := range m.regions {
			if used := m.journalBytes(region); used > maxDisk {
				t.Fatalf("%s uses %d bytes of %d", region, used, maxDisk)
			}
		}
		return unless(m.settledEvents("a") == uint64(total), "a has not settled all")
	})
	m.resume("c")
	m.converge(total)
	m.hurry(m.healthy)
	m.publish("c", "s", bulky(10_000, "after"))
}

func TestTrimmingWaitsForAnAwayMemberAndKeepsWhatSettledLate(t *testing.T) {
	const keep, size = 20 * time.Second, 2000
	m := start(t, "a b c", segmentSize(4<<10))
	m.apply(byHandOnly + "retention: " + keep.String())
	m.Isolate("c")
	prompt, late := numbered("prompt", 10), numbered("late", 10)
	for _, id := range append(late, prompt[0]) {
		m.publish("c", "s", bulky(size, id))
	}
	m.suspend("c")
	for _, id := range prompt {
		m.publish("a", "s", bulky(size, id))
	}
	m.eventually(m.hasSettled("b", "s", prompt...))
	_, end := m.read("b", "s", client.Query{Settled: true})
	m.pass(2 * keep)
	must(t, m.Restart("b"))
	for _, region := range m.without("c") {
		m.eventually(m.hasSettled(region, "s", prompt...))
		m.hurry(func() error {
			hold := m.status(region).OldestHold
			return unless(hold == "member c", "the oldest hold of %s is %q", region, hold)
		})
	}

	// The twin of the first prompt event is older than the dedup window by now, and still counts once.
	m.Heal()
	m.converge(len(prompt) + len(late))
	m.pass(keep / 4)
	for _, region := range m.regions {
		wantIDs(t, "late in "+region, m.ids(region, "s", client.Query{Settled: true, Cursor: end}), late...)
	}
	m.resume("c")
	for _, region := range m.regions {
		m.hurry(m.trimmed(region, "s"))
	}

	// What is left must be enough to start from, and to vote with.
	for _, region := range m.regions {
		must(t, m.Restart(region))
	}
	m.suspend("a")
	m.publish("a", "s", events("last"))
	m.resume("a")
	m.converge(len(prompt) + len(late) + 1)
}
