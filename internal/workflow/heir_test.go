package workflow

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"replicator/internal/base/member"
	"replicator/internal/journal/batch"
	"replicator/internal/mesh/membership"
	"replicator/internal/test/foldtest"
	"replicator/vclock"
)

const undoable = `retention: 1m
sagas:
  checkout:
    start: {stream: orders, type: placed}
    abort_on: [cancelled]
    steps:
      - {name: pay, stream: work, command: charge, compensation: refund, timeout: 1h}
      - {name: stock, stream: work, command: reserve, compensation: release, timeout: 1h}
`

func (s *site) order(id string) {
	s.publish("orders", foldtest.Event(id, "placed", id, `{"amount":7}`))
}

func (s *site) drive() {
	for s.step(100) {
	}
}

func TestTheHeirGoesOnFromWhereTheHomeStood(t *testing.T) {
	for steps, stood := range []string{"no decision", "a command unsent", "a command sent"} {
		t.Run(stood, func(t *testing.T) {
			s := newStory(t, undoable)
			home := s.sites[2]
			home.order("a")
			for range steps {
				home.step(100)
			}
			// The outage outlasts the journal, and what dedup remembers.
			home.heir = s.site
			for range 3 {
				s.Advance(10 * time.Minute)
				s.rest()
				s.Checkpoint()
				s.Trim()
			}
			s.remove(home, s.site)
			s.expect("a", "running", "charge")
			if shown, _ := s.sites[1].show("a"); shown.Home != "r0" {
				t.Errorf("the home is %s", shown.Home)
			}
			s.succeed()
			s.kill()
			s.Advance(2 * time.Hour)
			s.rest()
			s.Advance(startGrace)
			s.succeed()
			s.succeed()
			s.expect("a", "compensated", "charge", "reserve", "release", "refund")
		})
	}
}

func TestTheHeirHeedsAnAbortFromBeforeTheFirstDecision(t *testing.T) {
	s := newStory(t, undoable)
	s.sites[2].order("a")
	s.sites[2].publish("orders", foldtest.Event("c", "cancelled", "a", "{}"))
	s.remove(s.sites[2], s.site)
	s.expect("a", "compensated")
}

func TestTheHeirTakesOverMoreThanOneStepLooksAt(t *testing.T) {
	s := newStory(t, undoable)
	var orders []string
	for i := range 2*reviewAtOnce + 1 {
		orders = append(orders, foldtest.Event(fmt.Sprint(i), "placed", fmt.Sprint(i), `{"amount":7}`))
	}
	s.sites[2].publish("orders", orders...)
	s.remove(s.sites[2], s.site)
	s.settle()
	s.step(100)
	s.must(s.driver.Save())
	s.kill()
	s.rest()
	if len(s.commands) != len(orders) {
		t.Errorf("%d orders led to %d commands", len(orders), len(s.commands))
	}
}

func TestACopiedStoreDrivesOnlyWhatItsNewRegionOwns(t *testing.T) {
	s := newStory(t, undoable)
	source := s.sites[1]
	s.order("mine")
	s.rest()
	source.order("theirs")
	s.settle()
	source.show("theirs")
	source.heir = s.site // it stops, and is not removed
	s.must(source.driver.Save())
	s.must(s.state.Close())
	data, err := os.ReadFile(source.path)
	s.must(err)
	s.must(os.WriteFile(s.path, data, 0o600))
	s.open()
	s.rest()
	s.Advance(2 * time.Hour)
	s.expect("mine", "compensating", "charge", "refund")
	s.expect("theirs", "")
}

func TestARegionThatRejoinsDoesNotGetItsInstancesBack(t *testing.T) {
	s := newStory(t, undoable)
	old := s.sites[2]
	old.order("a")
	old.drive()
	s.remove(old, s.site)
	s.rest()
	opts := old.driver.opts
	opts.Self = member.Member{Region: "r2", Epoch: 2}.Origin(1)
	old.must(old.driver.Save())
	var err error
	old.driver, err = Open(opts)
	s.must(err)
	old.heir = nil
	old.drive()
	s.Advance(2 * time.Hour)
	if old.step(100) {
		t.Errorf("the new member wrote %v", old.parcels)
	}
	old.heir = s.site
	s.expect("a", "compensating", "charge", "refund")
}

func TestAFollowerWritesNothingUntilItLeads(t *testing.T) {
	s := newStory(t, undoable)
	s.order("sent")
	s.rest()
	s.order("unsent")
	s.step(100)
	s.order("undecided")
	s.follower = true
	s.kill()
	s.Advance(30 * time.Minute)
	s.expect("unsent", "running")
	s.driver.Lead()
	for _, id := range []string{"sent", "unsent", "undecided"} {
		s.expect(id, "running", "charge")
	}
	s.driver.Follow()
	s.Advance(45 * time.Minute)
	s.expect("sent", "running", "charge")
	s.driver.Lead()
	s.rest()
	s.Advance(startGrace)
	s.expect("sent", "compensating", "charge", "refund")
}

// fork lets r2 go on to the second step with only the witness looking, and then voids all that.
func (s *story) fork(witness *site) {
	lost := s.sites[2]
	lost.order("a")
	s.rest()
	cuts := batch.Cuts{{Member: member.Member{Region: "r2"}, Seq: s.Held(2).Get(lost.driver.opts.Self)}}
	lost.publish("work", answerTo(s.commands[0], "paid", true))
	lost.drive()
	s.Deliver(2, witness.n)
	witness.receive()
	witness.drive()
	lost.heir = s.site
	for _, at := range s.survivors() {
		s.must(at.Journal.Cut(cuts))
		at.roster = at.Fold.Progress().Roster
		for _, by := range s.survivors() {
			fence := membership.Fence{Lost: member.Set{{Region: "r2"}}, Cuts: cuts}
			at.roster = at.roster.Apply(membership.Record{Fence: &fence}, member.Of(by.driver.opts.Self), vclock.StampOf(s.Now))
		}
	}
}

func TestAVoidCommandIsUndone(t *testing.T) {
	for witness := range 2 {
		t.Run(fmt.Sprint("seen by r", witness), func(t *testing.T) {
			s := newStory(t, undoable)
			s.fork(s.sites[witness])
			s.commands = s.commands[:1]
			s.publish("orders", foldtest.Event("c", "cancelled", "a", "{}"))
			s.settle()
			s.sites[1].drive()
			s.succeed()
			s.succeed()
			s.expect("a", "compensated", "charge", "release", "refund")
			first, _ := s.show("a")
			if second, _ := s.sites[1].show("a"); first.Steps[1].State != "compensated" || second.Steps[1].State != "compensated" {
				t.Errorf("the survivors show\n%+v\n%+v", first, second)
			}
		})
	}
}

func TestAVoidCommandThatComesToLightTooLateIsLoud(t *testing.T) {
	s := newStory(t, undoable)
	witness := s.sites[1]
	s.fork(witness)
	witness.driver.Follow()
	s.publish("orders", foldtest.Event("c", "cancelled", "a", "{}"))
	s.succeed()
	if shown, _ := s.show("a"); shown.State != "compensated" {
		t.Fatalf("the heir shows %+v", shown)
	}
	witness.driver.Lead()
	s.expect("a", "stuck", "charge", "refund")
	shown, episode := s.show("a")
	if !strings.Contains(shown.Reason, "removed") || len(s.alarms.List()) != 1 {
		t.Errorf("the reason is %q, and the alarms are %v", shown.Reason, s.alarms.List())
	}
	witness.publish("saga.checkout", string(checkout("a").Retry(episode, shown.Home)))
	s.succeed()
	s.expect("a", "compensated", "charge", "refund", "release")
}

func TestAStrandedStartDoesNotRunAFinishedSagaAgain(t *testing.T) {
	s := newStory(t, twoSteps)
	first := s.Publish(0, "orders", foldtest.Event("a", "placed", "a", `{"amount":7}`))
	s.succeed()
	s.succeed()
	s.expect("a", "completed", "charge", "reserve")
	s.Advance(time.Hour)
	again := first.Again()
	again.Stranded = &batch.Stranded{Stamp: first.Stamp, Copies: []vclock.Dot{{Origin: vclock.Origin{Region: "lost", Incarnation: 1}, Seq: 1}}}
	s.Write(0, again)
	s.receive()
	s.drive()
	if shown, _ := s.show("a"); shown.State != "completed" || len(s.commands) != 2 {
		t.Errorf("after %d commands it is %+v", len(s.commands), shown)
	}
}
