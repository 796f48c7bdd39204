package tracks_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"replicator/internal/workflow/tracks"
	"replicator/saga"
	"replicator/vclock"
)

func checkout() *saga.Rule {
	return &saga.Rule{AbortOn: []string{"cancel"}, Steps: []saga.Step{
		{Name: "pay", Command: "charge", Compensation: "refund", Timeout: 10 * time.Second},
		{Name: "check", Command: "screen", Timeout: 10 * time.Second},
		{Name: "stock", Command: "reserve", Compensation: "release", Timeout: time.Second, Retries: 2},
	}}
}

// play runs a script, whose lines are parted by semicolons:
//
//	charge 1 after 1s   the leader's next decision, and how long it waits for it
//	charge 1 done       an answer; or failed, or refused for good
//	twin charge 1       a decision of a driver that started later; "twin slow" and "twin other" change its rule
//	with parallel       changes both rules; or late-abort, claim (for the last step) or last-for-good (it has no compensation)
//	dark, heard         whether the last step's workers can be heard
//	ignores abort       an abort has come too late
//	abort, retry        events from outside
//	is stuck            the state
//	rests               nothing can come by waiting
type play struct {
	*testing.T
	tracks.Instance
	twin    *tracks.Track
	now     vclock.Stamp
	unheard []int
}

func track(region string, start vclock.Stamp) *tracks.Track {
	return &tracks.Track{Start: vclock.Place{Stamp: start, Dot: vclock.Dot{Origin: vclock.Origin{Region: region}}}, Rule: checkout()}
}

func move(words []string) saga.Move {
	m := map[string]saga.Move{
		"charge": {Kind: saga.SendCommand}, "screen": {Kind: saga.SendCommand, Step: 1}, "reserve": {Kind: saga.SendCommand, Step: 2},
		"refund": {Kind: saga.SendCompensation}, "release": {Kind: saga.SendCompensation, Step: 2},
		"lock":     {Kind: saga.SendClaim, Step: 2},
		"complete": {Kind: saga.Complete}, "undone": {Kind: saga.FinishUndo}, "give-up": {Kind: saga.GiveUp},
	}[words[0]]
	if len(words) > 1 {
		_, _ = fmt.Sscan(words[1], &m.Attempt)
	}
	return m
}

func change(rule *saga.Rule, how string) {
	switch how {
	case "parallel":
		rule.ParallelUndo = true
	case "late-abort":
		rule.CompensateLateAbort = true
	case "claim":
		rule.Steps[2].Claim = "lock"
	case "last-for-good":
		rule.Steps[2].Compensation = ""
	}
}

func (p *play) line(n int, line string) {
	words, notice := strings.Fields(line), tracks.Notice{ID: fmt.Sprint(n), Stamp: p.now}
	next, due, pending := p.Next(p.unheard...)
	switch last := words[len(words)-1]; {
	case line == "abort":
		notice.Aborts, notice.Type = true, "cancel"
		p.Note(notice)
	case line == "retry":
		notice.Retries = p.Episode()
		p.Note(notice)
	case last == "done", last == "failed", last == "refused":
		notice.Answers, notice.Done, notice.Final = move(words), last == "done", last == "refused"
		p.Note(notice)
	case words[0] == "with":
		change(p.Leader().Rule, last)
		change(p.twin.Rule, last)
	case line == "dark":
		p.unheard = []int{2}
	case line == "heard":
		p.unheard = nil
	case line == "ignores abort", line == "ignores nothing":
		if abort, _ := p.IgnoredAbort(); (abort != nil) != (last == "abort") {
			p.Fatalf("line %d, %q: it ignores %+v", n, line, abort)
		}
	case line == "twin slow":
		p.twin.Rule.Steps[0].Timeout = time.Hour
	case line == "twin other":
		p.twin.Rule.Steps[0].Command = "debit"
	case words[0] == "twin":
		p.twin.Decisions = append(p.twin.Decisions, tracks.Decision{Decision: saga.Decision{Move: move(words[1:])}})
		if len(p.Tracks) == 1 {
			p.AddTrack(p.twin)
		}
	case words[0] == "is":
		if string(p.State()) != last {
			p.Fatalf("line %d, %q: it is %s", n, line, p.State())
		}
	case line == "rests":
		if pending {
			p.Fatalf("line %d: it goes on with %+v", n, next)
		}
	default:
		wait, _ := time.ParseDuration(last)
		next.Stamp = max(due, p.now)
		if !pending || next.Move != move(words) || next.Stamp != p.now.Add(wait) {
			p.Fatalf("line %d, %q: got %+v after %s, pending %t", n, line, next, next.Stamp.Time().Sub(p.now.Time()), pending)
		}
		p.now, p.Leader().Decisions = next.Stamp, append(p.Leader().Decisions, next)
	}
}

// refusedRefunds is ten failed compensations, numbered from first.
func refusedRefunds(first int) (script string) {
	for i, wait := range strings.Fields("0s 100ms 200ms 400ms 800ms 1.6s 3.2s 6.4s 10s 10s") {
		script += fmt.Sprintf("refund %d after %s; refund %[1]d failed; ", first+i, wait)
	}
	return script
}

func TestEachScriptGivesItsDecisions(t *testing.T) {
	const (
		paid      = "charge 1; charge 1 done; screen 1; "
		reserving = paid + "screen 1 done; reserve 1; "
		completed = reserving + "reserve 1 done; complete; "
		refunded  = "refund 1; is compensating; refund 1 done; undone; is compensated; rests"
		locking   = "with claim; " + paid + "screen 1 done; lock 1; "
		twinDone  = "twin charge 1; twin screen 1; twin reserve 1; twin complete; "
	)
	stuck := paid + "screen 1 failed; " + refusedRefunds(1) + "give-up 1; is stuck; rests; "
	for name, script := range map[string]string{
		"steps go in order":                 completed + "is completed; rests",
		"a finished saga stays so":          completed + "abort; reserve 1 failed; is completed; rests; ignores abort",
		"a first failure owes nothing":      "charge 1; charge 1 failed; undone; is compensated; rests",
		"retries back off":                  reserving + "reserve 1 failed; reserve 2 after 100ms; reserve 2 failed; reserve 3 after 200ms; reserve 3 failed; " + refunded,
		"an earlier attempt succeeds":       reserving + "reserve 2 after 1s; reserve 1 done; complete",
		"one silent attempt is compensated": reserving + "reserve 2 after 1s; reserve 2 failed; reserve 3 after 200ms; reserve 3 failed; release 1; release 1 done; " + refunded,
		"a late success is undone":          "charge 1; refund 1 after 10s; charge 1 done; refund 1 done; undone",
		"a late failure ends the undoing":   "charge 1; refund 1 after 10s; charge 1 failed; undone",
		"an abort undoes in reverse":        reserving + "abort; release 1; release 1 done; " + refunded,
		"an abort before any command":       "abort; undone; rests",
		"a step without compensation":       paid + "refund 1 after 10s; refund 1 done; undone",
		"a failure does not undo a success": paid + "charge 1 failed; screen 1 failed; " + refunded,
		"a silent compensation is repeated": reserving + "abort; release 1; release 2 after 1.1s; release 3 after 1.2s; release 1 done; " + refunded,
		"a retry resumes":                   stuck + "retry; refund 11; refund 11 done; undone; is compensated",
		"a retry gives ten more attempts":   stuck + "retry; " + refusedRefunds(11) + "give-up 2; rests; retry; refund 21",
		"a late compensation resumes":       strings.Replace(stuck, "refund 10 failed; give-up 1", "give-up 1 after 10s", 1) + "refund 10 done; undone",

		"a success outranks a failure":    paid + "screen 1 failed; screen 1 done; reserve 1",
		"a success after the end":         "charge 1; charge 1 failed; undone; charge 1 done; refund 1; refund 1 done; undone 1; rests",
		"a success after a failed undo":   "charge 1; abort; refund 1; charge 1 failed; refund 1 failed; undone; charge 1 done; refund 2; refund 2 done; undone 1; rests",
		"a success behind the undoing":    "with last-for-good; " + reserving + "abort; " + refunded + "; reserve 1 done; rests",
		"a later step succeeds meanwhile": reserving + "reserve 1 refused; refund 1; reserve 1 done; refund 1 done; release 1; release 1 done; undone",
		"a refusal is not tried again":    reserving + "reserve 1 refused; " + refunded,
		"a refused compensation":          paid + "abort; refund 1; refund 1 refused; give-up 1; rests; retry; refund 2; refund 2 failed; refund 3 after 100ms",
		"a late abort is compensated":     "with late-abort; " + completed + "abort; ignores nothing; release 1; release 1 done; " + refunded,
		"a dark region is waited for":     reserving + "abort; release 1; dark; rests; is compensating; heard; release 2 after 1.1s",

		"parallel undoing":                "with parallel; " + reserving + "abort; release 1; refund 1; refund 1 done; release 1 done; undone",
		"parallel tries keep their times": "with parallel; " + reserving + "abort; release 1; refund 1; refund 1 failed; refund 2 after 100ms; release 2 after 1s",
		"a refund passes a dark region":   "with parallel; " + reserving + "dark; abort; release 1; refund 1; refund 1 done; rests; release 1 done; undone",
		"the rest is tried before giving up": "with parallel; " + reserving + "abort; release 1; release 1 refused; refund 1; refund 2 after 10.1s; " +
			"refund 2 done; give-up 1; rests; release 1 done; undone",
		"a dark region hides no failure": "with parallel; " + reserving + "dark; abort; release 1; " + refusedRefunds(1) +
			"give-up 1; release 1 done; rests; retry; refund 11",

		"a claim has no time-out":       locking + "rests; lock 1 done; reserve 1; reserve 2 after 1s",
		"a claim that loses":            locking + "lock 1 failed; " + refunded,
		"an abort before the claim":     "with claim; " + paid + "abort; " + refunded,
		"an abort waits for the key":    locking + "abort; rests; ignores nothing; lock 1 failed; " + refunded + "; ignores nothing",
		"an abort loses to the claim":   locking + "abort; lock 1 done; reserve 1; ignores abort; reserve 1 done; complete",
		"a claim outranks late_abort":   "with late-abort; " + locking + "lock 1 done; reserve 1; reserve 1 done; complete; abort; rests; ignores abort",
		"a claimed step that fails":     locking + "lock 1 done; reserve 1; reserve 1 refused; " + refunded,
		"a twin's claim holds an abort": "with claim; " + paid + "twin charge 1; twin lock 1; abort; screen 1 done; lock 1; rests",
		"a twin's undoing ends a claim": locking + "twin charge 1; twin refund 1; " + refunded,
		"shipped after it was refunded": "with last-for-good; " + locking + "lock 1 done; reserve 1; reserve 1 refused; " + refunded +
			"; reserve 1 done; give-up 1; is stuck; rests; retry; undone 1; rests",

		"a late abort reconciles twins": "with late-abort; " + completed + "twin charge 1; twin refund 1; abort; release 1; release 1 done; " + refunded,
		"twins that agree":              completed + twinDone + "is completed; rests",
		"twins of unequal patience":     completed + "twin slow; " + twinDone + "is completed; rests",
		"a twin's completion is taken":  "charge 1; " + twinDone + "abort; complete; is completed",
		"a twin's abort is taken":       paid + "twin charge 1; twin refund 1; " + refunded,
		"a twin's command is undone":    paid + "twin charge 1; twin screen 1; twin reserve 1; abort; release 1; release 1 done; " + refunded,
		"twins under other rules":       paid + "twin other; twin charge 1; is stuck; give-up 1; rests; retry; " + refunded,
		"completed here, undone there":  completed + "twin charge 1; twin refund 1; is stuck; give-up 1; rests; retry; release 1; release 1 done; " + refunded,
		"undone here, completed there":  paid + "abort; " + refunded + "; " + twinDone + "is stuck; give-up 1; rests; retry; release 1; release 1 done; undone 1; is compensated",
		"a command is left behind":      paid + "abort; " + refunded + "; twin reserve 1; is stuck; give-up 1; rests; retry; release 1; release 1 done; undone 1; is compensated",
		"what was left behind fails":    paid + "abort; " + refunded + "; twin reserve 1; give-up 1; reserve 1 failed; undone 1; is compensated",
		"left behind after a compensation that failed": reserving + "abort; release 1; release 1 failed; reserve 1 failed; " + refunded +
			"; twin reserve 1; twin reserve 2; reserve 2 done; is stuck; give-up 1; rests; retry; release 2",
	} {
		t.Run(name, func(t *testing.T) {
			p := &play{T: t, twin: track("west", 2), now: 3}
			p.AddTrack(track("east", 1))
			for n, line := range strings.Split(script, "; ") {
				p.line(n+1, line)
			}
		})
	}
}

func TestTheEarliestStartThatHasDecidedLeads(t *testing.T) {
	var in tracks.Instance
	in.AddTrack(track("idle", 1))
	for _, c := range []struct {
		region string
		start  vclock.Stamp
		leader string
	}{{"b", 3, "b"}, {"c", 4, "b"}, {"a", 2, "a"}} {
		added := track(c.region, c.start)
		added.Decisions = make([]tracks.Decision, 1)
		in.AddTrack(added)
		if in.Leader().Driver().Region != c.leader {
			t.Errorf("after %s, %s leads; want %s", c.region, in.Leader().Driver().Region, c.leader)
		}
	}
}

func TestIgnoredNoticesAreExplainedAndBounded(t *testing.T) {
	var in tracks.Instance
	in.AddTrack(track("east", 1))
	for n := range 100 {
		in.Note(tracks.Notice{ID: fmt.Sprint(n), Answers: move([]string{"charge", "1"}), Done: n%2 == 0})
	}
	if n := in.Notices; len(n) != 33 || n[0].Ignored != "" || !strings.Contains(n[1].Ignored, "contradicts") || !strings.Contains(n[2].Ignored, "repeats") {
		t.Errorf("kept %+v", n)
	}
	if abort := (tracks.Notice{ID: "abort", Type: "cancel", Aborts: true}); !in.Note(abort) || in.Note(abort) {
		t.Error("an abort must be noted, and only once")
	}
}

func TestTheUsualDecisionDoesNotAllocate(t *testing.T) {
	p := &play{T: t}
	p.AddTrack(track("east", 1))
	for n, line := range []string{"charge 1", "charge 1 done", "screen 1", "screen 1 done"} {
		p.line(n, line)
	}
	if n := testing.AllocsPerRun(10, func() { p.Next() }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
