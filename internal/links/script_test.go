package links

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/base/member"
	"replicator/internal/event"
	"replicator/internal/journal/batch"
	"replicator/internal/journal/ingest"
	"replicator/internal/journal/skew"
	"replicator/internal/mesh/digests"
	"replicator/internal/mesh/membership"
	"replicator/internal/test/foldtest"
	"replicator/internal/test/script"
	"replicator/transport"
	"replicator/vclock"
)

// The scripts play one region, h (for here), with its real links, gate, journal and fold. Its
// peers are a, b and c. A batch is named by its origin's letter and anything after that: c2 and
// c2x would be two branches of c. An event is written as origin:number.
//
//	members a b            the founders besides h; every script begins with it
//	write a2 after=a1,b1   makes a batch with these causes, and theirs; nobody holds it yet
//	                       events=N (0 is a tick), ahead=DURATION (of its stamp), incarnation=N
//	damage a2              changes a byte of a batch, and leaves its hash
//	offer a1 a2            offers batches straight to the gate; needed=yes if a survivor needs them
//	store                  moves what has passed the gate into the journal
//	have a1 a2             offers batches that must pass, and stores them
//	tick                   has h confirm all that it holds, and fold what has settled
//	restart                opens the journal again, with new links
//	fence c                has h begin to remove a member
//	agree a                has a peer sign h's fence
//	peer a a1 b1           brings a peer up, and gives it batches to serve
//	run                    steps the links until nothing moves, and stores all that passes
//	wait 3s                moves the clock

func TestTheGate(t *testing.T) { script.Run(t, "testdata/gate", newStory) }

func TestFindingACut(t *testing.T) { script.Run(t, "testdata/cut", newStory) }

var here = vclock.Origin{Region: "h", Incarnation: 1}

type story struct {
	t       *testing.T
	out     strings.Builder
	clock   manualClock
	network scriptedNetwork
	replica *foldtest.Replica
	opts    Options
	links   *Links

	// written has every batch, each after its causes.
	written []*draft
	stored  map[*draft]bool
}

type draft struct {
	*batch.Batch
	name string
	// held is what its origin held with it.
	held batch.Heads
}

type manualClock struct{ elapsed time.Duration }

func (c *manualClock) Wall() time.Time {
	return time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC).Add(c.elapsed)
}
func (c *manualClock) Elapsed() time.Duration             { return c.elapsed }
func (*manualClock) After(time.Duration) <-chan time.Time { return nil }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newStory(t *testing.T) func(script.Command) string {
	s := &story{t: t, stored: map[*draft]bool{}}
	s.network = scriptedNetwork{story: s, peers: map[string][]*draft{}, beats: map[string]*scriptedBeats{}}
	return func(c script.Command) string {
		s.out.Reset()
		s.do(c)
		return s.out.String()
	}
}

func (s *story) say(format string, args ...any) { fmt.Fprintf(&s.out, format+"\n", args...) }

func (s *story) do(c script.Command) {
	switch c.Name {
	case "members":
		founders := slices.Sorted(slices.Values(append(c.Args, here.Region)))
		s.replica = foldtest.NewReplica(s.t, founders)
		s.start(founders)
	case "write":
		s.write(c.Args[0], c.Options)
	case "damage":
		d := s.named(c.Args)[0]
		raw := slices.Clone(d.Raw)
		raw[len(raw)-1]++
		d.Batch = must(batch.Decode(raw))
	case "offer":
		for _, d := range s.named(c.Args) {
			s.say("%s %s", d.name, s.offer(d, c.Options["needed"] == "yes"))
		}
	case "store":
		s.store()
	case "have":
		for _, d := range s.named(c.Args) {
			if got := s.offer(d, false); got != "passes" {
				s.t.Fatalf("%s %s", d.name, got)
			}
		}
		s.store()
		s.out.Reset()
	case "tick":
		s.writeHere(batch.Draft{Kind: batch.Tick})
		s.replica.Drain()
		s.say("settled: %s", clockText(s.replica.Fold.Progress().Heads.Clock()))
	case "restart":
		s.replica.Crash(rand.New(rand.NewPCG(1, 1)))
		s.start(s.opts.Founders)
	case "fence":
		s.links.Propose(membership.Fence{Lost: member.Set{{Region: c.Args[0]}}, Heir: here.Region})
		s.links.sign()
		s.storeFence()
	case "agree":
		s.network.beats[c.Args[0]].sign(s.links.signer.fence())
	case "peer":
		s.network.peers[c.Args[0]] = append(s.network.peers[c.Args[0]], s.named(c.Args[1:])...)
	case "run":
		s.run()
	case "wait":
		s.clock.elapsed += must(time.ParseDuration(c.Args[0]))
	default:
		s.t.Fatalf("unknown command %q", c.Name)
	}
}

func (s *story) start(founders []string) {
	r, alarms := s.replica, alarm.NewBoard(&s.clock, slog.New(slog.DiscardHandler))
	s.opts = Options{
		Self: here, Founders: founders, Peers: map[string][]string{}, MaxSkew: time.Minute,
		Journal: r.Journal, Fold: r.Fold, Members: must(membership.Load(member.Of(here), r.Journal, r.Fold.Progress().Roster, nil)),
		// This writer only queues. The story stores the same things itself, when its script says so.
		Writer: new(ingest.Writer),
		Ledger: digests.NewLedger(here.Region, alarms), Time: skew.NewGuard(here.Region, time.Minute, &s.clock, alarms), Alarms: alarms,
		Clock: &s.clock, Network: &s.network, Random: func() uint64 { return 0 }, MayTake: func() bool { return true },
		Fail: func(err error) { s.t.Error(err) },
	}
	for _, region := range founders {
		s.opts.Peers[region] = []string{region}
	}
	s.links = New(s.opts)
}

func (s *story) named(names []string) (drafts []*draft) {
	for _, name := range names {
		i := slices.IndexFunc(s.written, func(d *draft) bool { return d.name == name })
		if i < 0 {
			s.t.Fatalf("%s has not been written", name)
		}
		drafts = append(drafts, s.written[i])
	}
	return drafts
}

func (s *story) write(name string, options map[string]string) {
	number := func(key string) int { return must(strconv.Atoi(cmp.Or(options[key], "1"))) }
	author := batch.Author{Origin: vclock.Origin{Region: name[:1], Incarnation: uint64(number("incarnation"))}}
	causes := s.named(strings.FieldsFunc(options["after"], func(r rune) bool { return r == ',' }))
	for _, d := range s.written {
		end := d.held.Of(d.Origin)
		if slices.ContainsFunc(causes, func(cause *draft) bool { return cause.held.Of(d.Origin).Hash == end.Hash }) && !author.Held.Has(end.Dot) {
			author.Held = author.Held.With(d.Batch)
		}
	}
	var content batch.Draft
	var packer batch.Packer
	for i := range number("events") {
		e := must(event.Parse([]byte(foldtest.Event(fmt.Sprint(name, "-", i), "test", "key", "{}"))))
		packer.Add(e.Raw)
		content.IDs = append(content.IDs, e.Identity())
	}
	if len(content.IDs) > 0 {
		content.Kind, content.Stream, content.Body = batch.Events, "orders", packer.Pack()
	}
	now := s.clock.Wall().Add(must(time.ParseDuration(cmp.Or(options["ahead"], "0s"))))
	b := must(batch.Build(content, author, author.Held.Stamp().Next(now)))
	s.written = append(s.written, &draft{b, name, author.Held.With(b)})
}

func dotText(d vclock.Dot) string { return fmt.Sprintf("%s:%d", d.Origin.Region, d.Seq) }

func clockText(c vclock.Clock) string {
	var dots []string
	for _, d := range c {
		dots = append(dots, dotText(d))
	}
	return cmp.Or(strings.Join(dots, " "), "nothing")
}

func (s *story) offer(d *draft, needed bool) string {
	got, missing, err := s.links.gate.offer(d.Origin.Region, d.Batch, d.Sum(), needed)
	if f, forked := errors.AsType[fork](err); forked {
		return "is refused: a fork at or before " + dotText(f.at)
	}
	switch {
	case transport.Refused(err):
		return "is refused"
	case err != nil:
		return "fails: " + err.Error()
	case got == lacksCause:
		return "waits for " + dotText(missing)
	}
	return map[outcome]string{taken: "passes", alreadyHeld: "is already held", tooEarly: "waits for the clock", fencedOff: "is fenced off"}[got]
}

// store does the writer's work for the batches that have passed the gate.
func (s *story) store() {
	for _, end := range s.links.gate.queued {
		d := s.written[slices.IndexFunc(s.written, func(d *draft) bool { return d.Hash.Short() == end.ShortHash })]
		if !s.stored[d] {
			s.stored[d] = true
			s.replica.Take(d.Batch)
			s.say("stores %s", d.name)
		}
	}
}

// storeFence does the writer's work for a fence that the links have given it.
func (s *story) storeFence() {
	f := s.links.signer.sent
	if s.opts.Members.Fences().Of(member.Of(here)).Covers(f) {
		return
	}
	b := s.writeHere(batch.Draft{Kind: batch.Control, Stream: membership.Topic, Body: membership.Record{Fence: &f}.Encode()})
	if err := s.opts.Members.Follow([]*batch.Batch{b}); err != nil {
		s.t.Fatal(err)
	}
	text := "signs a fence against " + f.Lost.String()
	for _, cut := range f.Cuts {
		text += fmt.Sprintf(", with the cut at %s:%d", cut.Member.Region, cut.Seq)
	}
	s.say("%s", text)
}

func (s *story) writeHere(content batch.Draft) *batch.Batch {
	held := s.replica.Journal.Heads()
	b := must(batch.Build(content, batch.Author{Origin: here, Held: held}, held.Stamp().Next(s.clock.Wall())))
	s.replica.Take(b)
	return b
}

func (s *story) run() {
	// It takes two idle steps to know that nothing moves: a step may end by starting a pull.
	for steps, idle := 0, 0; idle < 2; steps++ {
		if steps > 1000 {
			s.t.Fatal("the links never come to rest")
		}
		idle++
		worked := s.links.Step()
		if worked {
			idle = 0
		}
		s.store()
		s.storeFence()
	}
	for _, l := range s.links.all() {
		if _, up := s.network.peers[l.peer]; up && l.conn == nil {
			s.say("the link to %s is down", l.peer)
		}
		for i := 0; l.conn != nil && i < len(l.conn.pulls); i++ {
			if b := l.conn.pulls[i].next; b != nil {
				s.say("%s, from %s, is held back", s.written[slices.IndexFunc(s.written, func(d *draft) bool { return d.Hash == b.Hash })].name, l.peer)
			}
		}
	}
	s.say("holds %s", clockText(s.replica.Journal.Heads().Clock()))
}
