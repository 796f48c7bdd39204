package workflow

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"replicator/internal/base/alarm"
	"replicator/internal/base/wire"
	"replicator/internal/event"
	"replicator/internal/journal/batch"
	"replicator/internal/test/foldtest"
)

func checkoutRules(retries, screener int) string {
	return fmt.Sprintf(`sagas:
  checkout:
    start: {stream: orders, type: placed}
    abort_on: [cancelled]
    steps:
      - {name: pay, stream: payments, command: charge, compensation: refund, region: r1, timeout: 1s, retries: %d}
      - {name: check, stream: payments, command: screen, region: r%d, timeout: 2s}
      - {name: stock, stream: stock, command: reserve, compensation: release, region: r2, timeout: 1s, retries: 1}
`, retries, screener)
}

// shop is the workers, and the books that they keep.
type shop struct {
	*mesh
	// calm ends the random faults, and mended those of the broken orders too.
	calm, mended bool
	broken       map[string]bool
	inbox        [3][]job
	answers      int
	// applied and undone are by key. books is by order and step.
	applied, undone map[string]bool
	books           map[[2]string]int64
	amounts         map[string]int64
	ids             map[string]string
	// decided holds the types of decisions, by order and driver.
	decided   map[string]map[string][]string
	moves     map[string]bool
	inherited int
	// screeners holds, by order, where the rules that it was started under put its second step.
	screeners map[string]map[string]bool
}

type job struct {
	stream string
	event.Event
}

func (w *shop) oneIn(n int) bool { return !w.calm && w.rng.IntN(n) == 0 }

func (w *shop) observe(s *site, b *batch.Batch, e event.Event) {
	order := string(e.Subject())
	if !strings.HasPrefix(string(e.Source()), "replicator/") {
		return
	}
	if b.Stream == "saga.checkout" {
		if region := gjson.GetBytes(e.Data(), "rule.steps.1.region").Str; region != "" {
			w.screeners[order][region] = true
		}
		if s.Members[s.n] == b.Origin.Region && string(e.Type()) != "saga.retried" {
			track := cmp.Or(gjson.GetBytes(e.Data(), "inherited.region").Str, b.Origin.Region)
			w.decided[order][track] = append(w.decided[order][track], string(e.Type()))
			move := fmt.Sprint(order, track, string(e.Type()), gjson.GetManyBytes(e.Data(), "index", "attempt"))
			if w.moves[move] {
				w.t.Errorf("%s repeats a decision: %s", b.Origin, e.Raw)
			}
			w.moves[move] = true
			if track != b.Origin.Region {
				w.inherited++
			}
		}
		return
	}
	if string(e.Home()) != s.Members[s.n] {
		return
	}
	name := fmt.Sprintf("%s %s %d", order, e.Type(), gjson.GetBytes(e.Data(), "attempt").Int())
	if id, known := w.ids[name]; known && id != string(e.ID()) {
		w.t.Errorf("%s has the ids %s and %s", name, id, e.ID())
	}
	if amount := gjson.GetBytes(e.Data(), "start.amount").Int(); amount != w.amounts[order] {
		w.t.Fatalf("%s lacks its order's amount: %s", name, e.Raw)
	}
	w.ids[name] = string(e.ID())
	if s.isNew(b.Stream, e) {
		w.inbox[s.n] = append(w.inbox[s.n], job{b.Stream, e})
	}
}

// perform is idempotent by key, and refuses a command that its compensation has overtaken.
func (w *shop) perform(j job) (done bool) {
	data := gjson.ParseBytes(j.Data())
	entry, amount := [2]string{string(j.Subject()), data.Get("step").Str}, data.Get("start.amount").Int()
	if key := data.Get("command_key").Str; key != "" {
		if w.oneIn(5) || w.broken[entry[0]] && !w.mended {
			return false
		}
		if w.applied[key] && !w.undone[key] {
			w.books[entry] -= amount
		}
		w.undone[key] = true
		return true
	}
	key := data.Get("key").Str
	if !w.applied[key] && !w.undone[key] && !w.oneIn(10) {
		w.applied[key] = true
		w.books[entry] += amount
	}
	return w.applied[key] && !w.undone[key]
}

func answerTo(command event.Event, id string, done bool) string {
	outcome := map[bool]string{true: "done", false: "failed"}[done]
	return fmt.Sprintf(`{"specversion":"1.0","id":%q,"source":"worker","type":"%s.%s","causationid":%q}`, id, command.Type(), outcome, command.ID())
}

func (w *shop) work(s *site) {
	jobs, out := w.inbox[s.n], map[string][]string{}
	w.inbox[s.n] = nil
	answer := func(j job, done bool) {
		w.answers++
		out[j.stream] = append(out[j.stream], answerTo(j.Event, fmt.Sprint(w.answers), done))
	}
	for _, j := range jobs {
		if w.oneIn(4) {
			w.inbox[s.n] = append(w.inbox[s.n], j)
			continue
		}
		done := w.perform(j)
		if !w.oneIn(25) {
			answer(j, done)
			// It gets the command again. What failed may succeed now, and what succeeded may be reported as failed.
			if w.oneIn(8) {
				answer(j, w.perform(j) && (!done || w.oneIn(2)))
			}
		}
	}
	for _, stream := range slices.Sorted(maps.Keys(out)) {
		s.publish(stream, out[stream]...)
	}
}

// order places some orders, a few in two or three regions, and cancels a few.
func (w *shop) order(count int) {
	var out [3][]string
	for range count {
		id := fmt.Sprintf("order \"%d\"", len(w.amounts))
		w.amounts[id], w.broken[id], w.decided[id] = 1+w.rng.Int64N(999), w.oneIn(30), map[string][]string{}
		w.screeners[id] = map[string]bool{}
		for home, twins := w.rng.IntN(3), 0; twins == 0 || twins < 3 && w.oneIn(4); twins++ {
			out[(home+twins)%3] = append(out[(home+twins)%3], foldtest.Event(id, "placed", id, fmt.Sprintf(`{"amount":%d}`, w.amounts[id])))
		}
		r := w.rng.IntN(3)
		if w.oneIn(10) {
			recent := fmt.Sprintf("order \"%d\"", max(0, len(w.amounts)-1-w.rng.IntN(60)))
			out[r] = append(out[r], foldtest.Event("cancel "+id, "cancelled", recent, "{}"))
		}
	}
	for r, events := range out {
		if len(events) > 0 {
			w.sites[r].publish("orders", events...)
		}
	}
}

func (w *shop) round() {
	w.Advance(200 * time.Millisecond)
	if w.oneIn(12) {
		w.Partition(w.rng.IntN(3), 1)
	}
	if w.oneIn(20) {
		w.Rules(w.sites[w.rng.IntN(3)].owner().n, checkoutRules(w.rng.IntN(3), w.rng.IntN(2)))
	}
	for _, s := range w.sites {
		if w.oneIn(15) {
			w.Partition(s.n, 0)
		}
		for from := range w.sites {
			if !w.oneIn(4) {
				w.Deliver(from, s.n)
			}
		}
		if s.heir == nil {
			w.Tick(s.n)
		}
		s.receive()
		if !w.oneIn(3) {
			s.Drain()
		}
		if w.oneIn(15) {
			s.Checkpoint()
		}
		w.work(s)
		for worked := true; worked && !w.oneIn(8); {
			if !w.oneIn(80) {
				worked = s.step(100)
				continue
			}
			if w.oneIn(2) {
				s.whileSending = func() { w.must(s.driver.Save()) }
			}
			s.step(50)
			s.whileSending = nil
			s.kill()
		}
	}
}

// finish runs without faults until nothing but ticks is written for longer than any time-out.
func (w *shop) finish() {
	w.calm = true
	for quiet, rounds := 0, 0; quiet < 3; rounds++ {
		before := len(w.Batches)
		w.Advance(time.Second)
		w.rest()
		for _, s := range w.sites {
			w.work(s)
		}
		quiet++
		if slices.ContainsFunc(w.Batches[before:], func(b *batch.Batch) bool { return b.Kind == batch.Events }) {
			quiet = 0
		}
		if rounds > 200 {
			w.t.Fatal("the sagas never come to rest")
		}
	}
}

// disagreed reports whether the journal shows an order's drivers at odds.
func (w *shop) disagreed(order string) bool {
	types := slices.Concat(slices.Collect(maps.Values(w.decided[order]))...)
	undid := slices.Contains(types, "saga.compensating") || slices.Contains(types, "saga.compensated")
	commands := map[int]bool{}
	for _, own := range w.decided[order] {
		commands[strings.Count(strings.Join(own, " "), "saga.running")] = true
	}
	return len(w.screeners[order]) > 1 || len(w.decided[order]) > 1 && undid && (slices.Contains(types, "saga.completed") || len(commands) > 1)
}

// audit checks every order against the books, and returns the orders by outcome.
func (w *shop) audit() map[string][]string {
	outcomes := map[string][]string{}
	for _, id := range slices.Sorted(maps.Keys(w.amounts)) {
		shown, _ := w.survivors()[0].show(id)
		if shown == nil {
			w.t.Fatalf("%s never started", id)
		}
		for _, s := range w.survivors()[1:] {
			if other, _ := s.show(id); other == nil || other.State != shown.State || other.Home != shown.Home || fmt.Sprint(other.Steps) != fmt.Sprint(shown.Steps) {
				w.t.Fatalf("one region shows\n%+v\nand r%d shows\n%+v", shown, s.n, other)
			}
		}
		outcome, right := shown.State, false
		paid, reserved := w.books[[2]string{id, "pay"}], w.books[[2]string{id, "stock"}]
		switch {
		case outcome == "completed":
			right = paid == w.amounts[id] && reserved == w.amounts[id]
		case outcome == "compensated":
			right = paid == 0 && reserved == 0
		case outcome == "stuck" && strings.HasPrefix(shown.Reason, "two regions"):
			outcome, right = "disagreed", w.disagreed(id)
		case outcome == "stuck":
			outcome, right = "gave up", slices.ContainsFunc(shown.Steps, func(s wire.SagaStep) bool { return s.Compensations >= 10 && s.State == "compensating" })
		}
		if !right {
			w.t.Fatalf("%d is paid and %d reserved, of %d, after %v:\n%+v", paid, reserved, w.amounts[id], w.decided[id], shown)
		}
		outcomes[outcome] = append(outcomes[outcome], id)
	}
	for _, s := range w.survivors() {
		alarms, stuck := s.alarms.List(), len(outcomes["disagreed"])+len(outcomes["gave up"])
		if len(alarms) != min(stuck, 1) || stuck > 0 && (alarms[0].Code != string(alarm.SagaStuck) || !strings.Contains(alarms[0].Detail, fmt.Sprintf("(%d in all)", stuck))) {
			w.t.Errorf("%d are stuck, and r%d has the alarms %v", stuck, s.n, alarms)
		}
	}
	return outcomes
}

var seeds = flag.Uint64("seeds", 3, "how many runs of a thousand checkouts to make")

func TestCheckoutsBalance(t *testing.T) {
	foldtest.CollectRarely(t)
	total := map[string]int{}
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := &shop{
				mesh: newMesh(t, seed), broken: map[string]bool{}, applied: map[string]bool{}, undone: map[string]bool{},
				books: map[[2]string]int64{}, amounts: map[string]int64{}, ids: map[string]string{}, decided: map[string]map[string][]string{},
				screeners: map[string]map[string]bool{}, moves: map[string]bool{},
			}
			w.arrived = w.observe
			w.Rules(0, checkoutRules(1, 0))
			w.Settle()
			removals := int(seed % 3)
			for i := range 200 {
				w.order(5)
				if left := w.survivors(); i%70 == 69 && len(left) > 3-removals {
					// The second to go is the first one's heir.
					lost := left[w.rng.IntN(len(left))]
					if gone := slices.IndexFunc(w.sites, func(s *site) bool { return s.heir != nil }); gone >= 0 {
						lost = w.sites[gone].heir
					}
					lost.step(50)
					w.remove(lost, left[(slices.Index(left, lost)+1)%len(left)])
				}
				w.round()
			}
			w.finish()
			if (w.inherited > 0) != (removals > 0) {
				t.Errorf("heirs made %d decisions after %d removals", w.inherited, removals)
			}
			before := w.audit()
			for outcome, orders := range before {
				total[outcome] += len(orders)
			}

			w.mended = true
			stuck := slices.Concat(before["disagreed"], before["gave up"])
			for _, id := range stuck {
				s := w.sites[w.rng.IntN(3)].owner()
				shown, episode := s.show(id)
				s.publish("saga.checkout", string(checkout(id).Retry(episode, shown.Home)))
			}
			w.finish()
			if after := w.audit(); !slices.Equal(after["completed"], before["completed"]) || len(after["compensated"]) != len(before["compensated"])+len(stuck) {
				t.Errorf("after the retries, still stuck: %v %v", after["disagreed"], after["gave up"])
			}
		})
	}
	t.Log(total)
	if len(total) > 0 && len(total) < 4 {
		t.Error("some outcome never came about, so the faults are too mild or too harsh")
	}
}
