package scenario

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"replicator/client"
	"replicator/internal/feed/groups"
	"replicator/internal/journal"
	"replicator/internal/node"
)

func TestAGroupLeasesOneEventOfASubjectAtATime(t *testing.T) {
	m := start(t, "a")
	m.publish("a", "s", slices.Concat(lettered("x1", "y1", "x2", "x3", "y2"), events("free1", "free2")))
	g := m.group("a", "s", "crew").set(client.GroupSettings{})
	first := g.takes("x1", "y1", "free1", "free2")
	g.takes()
	g.ack(first.receipts("y1", "free2"))
	g.takes("y2")

	g.nack(first.receipts("x1"), 30*time.Minute, "")
	g.takes()
	m.clock.push(31 * time.Minute)
	again := g.takes("x1")
	g.ack(again.receipts())
	next := g.takes("x2")
	if again[0].Attempt != 2 || next[0].Attempt != 1 || fields(next[0].Event, "originregion") != "a" {
		t.Errorf("got %+v and then %+v", again, next)
	}
	if got := g.describe(); got.Unacknowledged != 4 || got.Leased != 3 {
		t.Errorf("got %+v", got)
	}
	m.group("a", "s", "other").set(client.GroupSettings{}).takes("x1", "y1", "free1", "free2")
}

func TestOnlyTheReceiptOfARunningLeaseCounts(t *testing.T) {
	m := start(t, "a")
	ctx, c := t.Context(), m.clients["a"]
	m.publish("a", "s", lettered("x1", "y1", "x2"))
	g := m.group("a", "s", "crew").set(client.GroupSettings{})
	stale := g.takes("x1", "y1")
	m.clock.push(40 * time.Minute)
	g.running(c.Extend(ctx, g.GroupRef, stale.receipts("y1")...))
	m.clock.push(40 * time.Minute)
	successor := g.takes("x1")
	g.ack(stale.receipts("y1"))

	other := m.group("a", "s", "other").set(client.GroupSettings{})
	foreign := other.takes("x1", "y1")
	running := successor[0].Receipt
	bad := slices.Concat(stale.receipts(), foreign.receipts(), []string{"", "0000000000000000", running + "0", running[1:], " " + running, "<b>\n", strings.Repeat("f", 5000)})
	for name, call := range map[string]func() ([]string, error){
		"ack":    func() ([]string, error) { return c.Ack(ctx, g.GroupRef, bad...) },
		"nack":   func() ([]string, error) { return c.Nack(ctx, g.GroupRef, 0, "", bad...) },
		"extend": func() ([]string, error) { return c.Extend(ctx, g.GroupRef, bad...) },
	} {
		expired, err := call()
		must(t, err)
		wantIDs(t, name, expired, bad...)
		g.takes()
	}
	other.ack(foreign.receipts())
	expired, err := c.Ack(ctx, g.GroupRef, running, running)
	must(t, err)
	wantIDs(t, "a receipt that is sent twice", expired, running)
	before := g.takes("x2")

	must(t, m.Restart("a"))
	after := g.takes("x2")
	expired, err = c.Ack(ctx, g.GroupRef, before.receipts()...)
	must(t, err)
	wantIDs(t, "a receipt from before a restart", expired, before.receipts()...)
	g.ack(after.receipts())
}

// Workers answer at random, across restarts, and each step is held against a model.
func TestAGroupAgreesWithAModelAcrossRestarts(t *testing.T) {
	for _, order := range []string{"live", "settled"} {
		t.Run(order, func(t *testing.T) {
			m := start(t, "a")
			g := m.group("a", "s", "crew").set(client.GroupSettings{Order: order, Types: []string{"test"}, MaxDeliveries: 3})
			random, failures, dead := rand.New(rand.NewPCG(1, 2)), map[string]int{}, 0
			var open []string
			var held leases
			for step := range 120 {
				var fresh []string
				for i := range random.IntN(8) {
					fresh = append(fresh, fmt.Sprintf("%c%d-%d", 'a'+random.IntN(12), step, i))
				}
				receipt := m.publish("a", "s", append(lettered(fresh...), eventWith(fmt.Sprint(step), "type", "other", "subject", "a")))
				m.page("a", "s", client.Query{Settled: true, After: receipt.Cursor, Limit: 1})
				open = append(open, fresh...)
				if step%25 == 24 {
					must(t, m.Restart("a"))
					held = nil
				}

				var ready []string
				for i, id := range open {
					if !slices.ContainsFunc(open[:i], func(before string) bool { return before[0] == id[0] }) && !slices.Contains(held.ids(), id) {
						ready = append(ready, id)
					}
				}
				var got leases
				for more := g.receive(0); len(more) > 0; more = g.receive(0) {
					got = append(got, more...)
				}
				wantIDs(t, fmt.Sprint("step ", step), got.ids(), ready...)
				held = append(held, got...)
				held = slices.DeleteFunc(held, func(d client.Delivery) bool {
					id, ends := fields(d.Event, "id"), true
					must(t, unless(d.Attempt == failures[id]+1, "%s came as attempt %d after %d failures", id, d.Attempt, failures[id]))
					switch random.IntN(3) {
					case 0:
						return false
					case 1:
						g.ack([]string{d.Receipt})
					default:
						g.nack([]string{d.Receipt}, 0, "")
						failures[id]++
						ends = failures[id] == 3
						dead += failures[id] / 3
					}
					open = slices.DeleteFunc(open, func(other string) bool { return ends && other == id })
					return true
				})
			}
			g.letters(dead)
		})
	}
}

func TestAGroupGoesOnPastItsWindowAndItsMemory(t *testing.T) {
	m := start(t, "a")
	small, large := numbered("small", groups.Window+50), numbered("large", 12)
	m.publish("a", "s", events(small...))
	g := m.group("a", "s", "crew").set(client.GroupSettings{})
	first := g.takes(small[:groups.Window]...)
	g.takes()
	g.ack(first[1:].receipts())
	must(t, m.Restart("a"))
	g.ack(g.takes(append(small[:1:1], small[groups.Window:]...)...).receipts())

	m.publish("a", "s", bulky(700_000, large...))
	if got := g.receive(0); len(got) != 3 {
		t.Errorf("one answer has %d events of 0.9 MiB", len(got))
	}
	wantIDs(t, "the other large events", g.finishes(9), large[3:]...)
}

func TestAGroupHasEachEventOfEveryRegionOnce(t *testing.T) {
	m := start(t, "a b")
	all := m.group("a", "s", "all").set(client.GroupSettings{})
	home := m.group("a", "s", "home").set(client.GroupSettings{Scope: "home"})
	m.Partition("a", "b")
	m.publish("a", "s", events("twin", "from-a"))
	m.publish("b", "s", events("twin", "from-b"))
	wantIDs(t, "during the cut", all.finishes(2), "twin", "from-a")
	m.Heal()
	m.converge(3)
	all.takes("from-b")
	home.takes("twin", "from-a")
	m.group("a", "s", "late").set(client.GroupSettings{From: "end"}).takes()
	wantIDs(t, "b's own group", sorted(m.group("b", "s", "all").set(client.GroupSettings{Order: "settled"}).finishes(3)), "from-a", "from-b", "twin")
}

func TestAGroupSharesADerivedStream(t *testing.T) {
	m := start(t, "a b")
	m.apply(cancelWins)
	g := m.group("a", "sys.compensations", "refunds").set(client.GroupSettings{MaxDeliveries: 1})
	m.clash("a", "b", "k1", "k2", "k3")
	all := g.gets(3)
	wantIDs(t, "the compensations", all.ids(), m.ids("a", "sys.compensations", client.Query{})...)
	g.nack(all[:1].receipts(), 0, "")
	g.ack(all[2:].receipts())
	must(t, m.Restart("a"))
	wantIDs(t, "after a restart", g.finishes(1), all.ids()[1])
	m.operate("a", "resend sys.compensations refunds --all", 0, "Sent 1 ")
	g.takes(all.ids()[0])
}

func TestDeadLettersAreListedAndSentAgain(t *testing.T) {
	m := start(t, "a")
	m.publish("a", "s", lettered("x1", "y1", "z1", "x2"))
	g := m.group("a", "s", "crew").set(client.GroupSettings{MaxDeliveries: 2})
	bystander := m.group("a", "s", "other").set(client.GroupSettings{})
	bystander.finishes(4)
	g.nack(g.takes("x1", "y1", "z1").receipts(), 0, "first")
	g.nack(g.takes("x1", "y1", "z1").receipts(), 0, "no stock\x1b[2J")
	next := g.takes("x2")
	letters := g.letters(3)
	m.eventually(m.alarmed("a", "group-dead-letters", "replicator dead-letters s crew"))
	m.operate("a", "dead-letters s crew", 0, letters[1].ID, "y1", `no stock\x1b[2J`)
	m.holds("a", "sys.rejected", 3)
	wantIDs(t, "the report", column(m.raw("a", "sys.rejected", client.Query{}), "data.code", "data.event.id"), "max-deliveries x1", "max-deliveries y1", "max-deliveries z1")

	m.operate("a", "resend s crew "+letters[1].ID, 0, "Sent 1 ")
	m.operate("a", "resend s crew "+letters[1].ID+" a.0.1 nonsense", 1, "Sent 0 ", "nonsense")
	m.operate("a", "resend s other "+letters[0].ID, 1, "Sent 0 ")
	m.operate("a", "resend s crew", 2, "--all")
	g.ack(next.receipts())
	must(t, m.Restart("a"))
	g.letters(2)
	again := g.takes("y1")
	if again[0].Attempt != 1 || string(again[0].Event) != string(letters[1].Event) {
		t.Errorf("the letter %s came back as %+v", letters[1].Event, again[0])
	}
	g.ack(again.receipts())

	m.publish("a", "s", lettered("x3"))
	ahead := g.takes("x3")
	m.operate("a", "resend s crew --all", 0, "Sent 2 ")
	g.letters(0)
	g.takes("z1")
	g.ack(ahead.receipts())
	g.takes("x1")
	bystander.takes("x3")
	m.eventually(m.healthy)
}

func TestMoreDeadLettersThanAWindowAreAllSentAgain(t *testing.T) {
	m := start(t, "a")
	ids := numbered("e", groups.Window+20)
	m.publish("a", "s", events(ids...))
	g := m.group("a", "s", "crew").set(client.GroupSettings{MaxDeliveries: 1, DeadLetter: "failed"})
	for failed := 0; failed < len(ids); {
		got := g.gets(1)
		g.nack(got.receipts(), 0, "")
		failed += len(got)
	}
	g.letters(len(ids))
	wantIDs(t, "the copies", column(m.raw("a", "failed", client.Query{}), "data.event.id"), ids...)
	resent, err := g.server().Resend(t.Context(), g.GroupRef, client.Resend{All: true})
	must(t, err)
	must(t, unless(resent.More && resent.Sent > 0 && resent.Sent <= groups.Window, "got %+v", resent))
	back := g.finishes(resent.Sent)
	m.operate("a", "resend s crew --all", 0, fmt.Sprintf("Sent %d ", len(ids)-len(back)))
	wantIDs(t, "what came back", append(back, g.finishes(len(ids)-len(back))...), ids...)
}

func TestTheLargestEventBecomesADeadLetter(t *testing.T) {
	m := start(t, "a")
	empty := len(eventWith("huge", "data", ""))
	m.publish("a", "s", []json.RawMessage{eventWith("huge", "data", strings.Repeat("x", 1<<20-empty))})
	g := m.group("a", "s", "crew").set(client.GroupSettings{MaxDeliveries: 1, DeadLetter: "failed"})
	g.nack(g.takes("huge").receipts(), 0, strings.Repeat("é", 5000))
	if l := g.letters(1)[0]; len(l.Event) < 1<<20 || len(l.Reason) > 1100 {
		t.Errorf("the letter has an event of %d bytes, and a reason of %d", len(l.Event), len(l.Reason))
	}
	m.holds("a", "sys.rejected", 1)
}

// A command holds the results of all earlier steps, so it can be larger than a page.
func TestADeadLetterThatIsLargerThanAPageIsListedAndSentAgain(t *testing.T) {
	const results = 4
	rules := "sagas:\n  checkout:\n    start: {stream: orders, type: placed}\n    steps:\n"
	for i := range results + 1 {
		rules += fmt.Sprintf("      - {name: s%d, stream: work, command: do, timeout: 24h}\n", i)
	}
	m := start(t, "a")
	m.apply(rules)
	g := m.group("a", "work", "crew").set(client.GroupSettings{Types: []string{"do"}, MaxDeliveries: 1})
	m.publish("a", "orders", keyedWrite("place", "placed", "42", ""))
	for i := range results {
		got := g.gets(1)
		m.publish("a", "work", []json.RawMessage{answerTo(got[0].Event, fmt.Sprint(i), "done", `"`+strings.Repeat("x", 1_000_000)+`"`)})
		g.ack(got.receipts())
	}
	last := g.gets(1)
	g.nack(last.receipts(), 0, "")
	page, err := g.server().DeadLetters(t.Context(), g.GroupRef, "", 0)
	must(t, err)
	if len(page.DeadLetters) != 1 || len(page.DeadLetters[0].Event) <= groups.MaxBytes {
		t.Fatalf("the page has %d letters, and next is %q", len(page.DeadLetters), page.Next)
	}
	m.operate("a", "resend work crew "+page.DeadLetters[0].ID, 0)
	wantIDs(t, "what came back", g.finishes(1), last.ids()...)
}

func TestAnEventThatKillsItsWorkersDiesAlone(t *testing.T) {
	m := start(t, "a")
	m.publish("a", "s", events(append(numbered("good", 30), "poison")...))
	g := m.group("a", "s", "crew").set(client.GroupSettings{Lease: "10m"})
	for done := 0; g.describe().Unacknowledged > 0 || done == 0; {
		got := g.receive(0)
		for _, d := range got {
			if d.Alone != (d.Attempt > 2) {
				t.Errorf("delivery %d is alone: %t", d.Attempt, d.Alone)
			}
		}
		if len(got) == 0 || slices.Contains(got.ids(), "poison") {
			m.clock.push(11 * time.Minute)
			continue
		}
		g.ack(got.receipts())
		done += len(got)
	}
	if l := g.letters(1)[0]; fields(l.Event, "id") != "poison" || l.Deliveries != 5 {
		t.Errorf("got %+v", l)
	}
}

func TestAGroupHoldsNothingPastRetention(t *testing.T) {
	m := start(t, "a", segmentSize(1<<10))
	m.retain(10 * time.Second)
	m.publish("a", "s", lettered("x1", "x2", "y1", "z1"))
	m.publish("a", "quiet", events("q"))
	g := m.group("a", "s", "crew").set(client.GroupSettings{})
	quiet := m.group("a", "quiet", "crew").set(client.GroupSettings{})
	first := g.takes("x1", "y1", "z1")
	g.nack(first.receipts("x1"), time.Hour, "")
	g.nack(first.receipts("y1"), 0, "")
	g.ack(first.receipts("z1"))
	quiet.finishes(1)
	m.publish("a", "s", lettered("unread"))
	filler := 0
	m.hurry(func() error {
		filler++
		m.publish("a", "filler", bulky(500, fmt.Sprint(filler)))
		return m.trimmed("a", "s")()
	})
	m.eventually(m.alarmed("a", "group-gap", "group crew of s"))
	m.eventually(func() error { return unless(g.describe().Unacknowledged == 0, "got %+v", g.describe()) })
	g.takes()
	must(t, m.Restart("a"))
	m.publish("a", "s", lettered("x3"))
	g.takes("x3")
	quiet.takes()
	if g.describe().Gaps == 0 || quiet.describe().Gaps != 0 {
		t.Errorf("got %+v and %+v", g.describe(), quiet.describe())
	}
}

func TestATwinThatAGroupHasPassedIsNoGapOnceItIsTrimmed(t *testing.T) {
	m := start(t, "a b", segmentSize(1<<10))
	m.retain(10 * time.Second)
	g := m.group("a", "s", "crew").set(client.GroupSettings{})
	m.Partition("a", "b")
	m.publish("a", "s", events("twin"))
	g.finishes(1)
	m.publish("b", "s", events("twin"))
	m.Heal()
	m.converge(1)
	g.takes()
	twin := m.publish("b", "later", events("than the twin"), client.WithAck(client.AckAll))
	m.settle(twin.Cursor)
	filler := 0
	m.hurry(func() error {
		filler++
		m.publish("a", "filler", bulky(500, fmt.Sprint(filler)))
		return m.trimmed("a", "later")()
	})
	must(t, m.Restart("a"))
	g.takes()
	if got := g.describe(); got.Gaps != 0 {
		t.Errorf("got %+v", got)
	}
}

func TestADeadLetterWaitsForRoomOnTheDiskAndTakesNoneMeanwhile(t *testing.T) {
	var maxDisk atomic.Int64
	maxDisk.Store(8 << 20)
	m := start(t, "a", func(o *node.Options) { o.Config.MaxDisk = maxDisk.Load() })
	m.publish("a", "s", bulky(700_000, "poison"))
	g := m.group("a", "s", "crew").set(client.GroupSettings{MaxDeliveries: 1})
	got := g.takes("poison")
	filler := 0
	m.eventually(func() error {
		filler++
		_, err := m.clients["a"].Publish(t.Context(), "filler", bulky(200_000, fmt.Sprint(filler)))
		return unless(err != nil, "the disk has room")
	})
	g.nack(got.receipts(), 0, "")
	m.eventually(m.alarmed("a", "group-dead-letters", "cannot store"))
	written := func() uint64 {
		_, text := m.page("a", "none", client.Query{})
		end, err := journal.ParseCursor(text)
		must(t, err)
		return end.Clock[0].Seq
	}
	// Each PUT tries the letter again. The region's other parts write a few records of their own.
	const tries = 100
	before := written()
	for range tries {
		g.set(client.GroupSettings{})
	}
	if n := written() - before; n >= tries {
		t.Errorf("%d tries wrote %d records", tries, n)
	}

	maxDisk.Store(0)
	must(t, m.Restart("a"))
	g.letters(1)
}

func TestAGroupIsChangedAndDeleted(t *testing.T) {
	m := start(t, "a")
	ctx, c := t.Context(), m.clients["a"]
	m.publish("a", "s", []json.RawMessage{eventWith("x1", "subject", "x"), eventWith("x2", "subject", "x", "type", "old"), eventWith("x3", "subject", "x")})
	g := m.group("a", "s", "crew").set(client.GroupSettings{MaxDeliveries: 7})
	first := g.takes("x1")
	g.set(client.GroupSettings{Types: []string{"test"}, From: "end"}).ack(first.receipts())
	g.takes("x3")
	before := g.describe()
	for word, s := range map[string]client.GroupSettings{
		"lease": {Lease: "1ms"}, "duration": {Lease: "10"}, "max_deliveries": {MaxDeliveries: -1}, "scope": {Scope: "mine"}, "from": {From: "now"},
		"empty type": {Types: []string{""}}, "own stream": {DeadLetter: "s"}, "cannot be published": {DeadLetter: "sys.late"},
	} {
		_, err := c.SetGroup(ctx, g.GroupRef, s)
		wantRefusal(t, err, 400, word)
	}
	_, err := c.SetGroup(ctx, g.GroupRef, client.GroupSettings{Order: "settled"})
	wantRefusal(t, err, 409, "cannot change")
	_, err = c.Receive(ctx, client.GroupRef{Stream: "s", Name: "crew", Region: "b"}, 0, 0)
	wantRefusal(t, err, 421)
	if after := g.describe(); fmt.Sprint(after) != fmt.Sprint(before) || after.MaxDeliveries != 7 {
		t.Errorf("%+v became %+v", before, after)
	}

	must(t, c.DeleteGroup(ctx, g.GroupRef))
	must(t, m.Restart("a"))
	_, err = c.Receive(ctx, g.GroupRef, 0, 0)
	wantRefusal(t, err, 404)
	g.set(client.GroupSettings{}).takes("x1")
}
