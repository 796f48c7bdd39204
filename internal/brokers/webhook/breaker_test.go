package webhook

import (
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
)

var (
	good, bad = uuid.UUID{1}, uuid.UUID{2}
	success   = response{verdict: taken}
)

func TestADeadEndpointIsProbedAndUsesUpNoDelivery(t *testing.T) {
	for _, v := range []verdict{unavailable, unanswered} {
		var b breaker
		var pauses []time.Duration
		now := time.Duration(0)
		for range 7 {
			for range 8 { // as if they had been under way together
				if b.record(bad, response{verdict: v, cause: "dead"}, now) {
					t.Fatalf("verdict %d used up a delivery", v)
				}
			}
			outage, wait := b.state(now)
			pauses, now = append(pauses, wait/time.Millisecond), now+wait
			if outage != "dead" || b.admit(now-1) || !b.admit(now) || b.admit(now) {
				t.Fatalf("at %s, one probe and no more must be admitted", now)
			}
		}
		if want := []time.Duration{250, 500, 1000, 2000, 4000, 5000, 5000}; !slices.Equal(pauses, want) {
			t.Errorf("the pauses are %d ms, want %d", pauses, want)
		}
		b.record(good, success, now)
		if outage, wait := b.state(now); outage != "" || wait != 0 {
			t.Errorf("after a success: %q, and a wait of %s", outage, wait)
		}
	}
}

func TestAnUnansweredEventIsBlamedOnlyWhileOthersAreTaken(t *testing.T) {
	var b breaker
	var got []bool
	for _, others := range []bool{true, false, true, true, false} {
		if others {
			b.record(good, success, 0)
		}
		got = append(got, b.record(bad, response{verdict: unanswered}, 0))
	}
	if want := []bool{false, false, true, true, false}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestRetryAfterOutlastsTheSuccessOfAnotherPost(t *testing.T) {
	var b breaker
	b.record(bad, response{verdict: unavailable, cause: "429", retryAfter: time.Minute}, 0)
	b.record(good, success, time.Second)
	if b.admit(time.Minute-1) || !b.admit(time.Minute) {
		t.Error("posts must go on after a minute, and no sooner")
	}
}

func TestARunOfFailuresIsAnOutageUntilItIsForgotten(t *testing.T) {
	var b breaker
	for i := 1; i <= downAfter; i++ {
		counts := b.record(bad, response{verdict: failed, cause: "500"}, 0)
		if outage, _ := b.state(0); !counts || (outage != "") != (i == downAfter) {
			t.Fatalf("failure %d: counts is %t, and the outage %q", i, counts, outage)
		}
	}
	for _, now := range []time.Duration{forgetAfter, forgetAfter + 1} {
		b.idle(now)
		if outage, _ := b.state(now); (outage == "") != (now > forgetAfter) {
			t.Errorf("after %s the outage is %q", now, outage)
		}
	}
}
