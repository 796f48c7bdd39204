package digests_test

import (
	"log/slog"
	"slices"
	"strings"
	"testing"

	"replicator/internal/base/alarm"
	"replicator/internal/base/clock"
	"replicator/internal/mesh/digests"
	"replicator/vclock"
)

// history returns a digest for every ten events. The content differs at number fork.
func history(fork int) []digests.Digest {
	all := []digests.Digest{{Name: "events"}}
	for i := 1; i <= 3000; i++ {
		content := "same"
		if i == fork {
			content = "other"
		}
		all = append(all, all[i-1].Next(10, []byte(content)))
	}
	return all
}

func TestAnAlarmSaysWhereDigestsDiverge(t *testing.T) {
	ours, theirs := history(0), history(5)
	between, unknown := ours[2].Next(5), digests.Digest{Name: "window", Position: 10}
	// The peer's digests arrive when this region is at number at; it then goes on to number end.
	for name, c := range map[string]struct {
		at, end int
		heard   []digests.Digest
		want    string
	}{
		"equal, behind and ahead":  {5, 9, []digests.Digest{ours[2], ours[5], ours[8]}, ""},
		"differs behind":           {9, 9, []digests.Digest{theirs[3], theirs[6], theirs[8]}, "after event 30 and by event 60"},
		"differs ahead":            {2, 6, []digests.Digest{theirs[2], theirs[6], theirs[99]}, "after event 20 and by event 60"},
		"not reached yet":          {2, 5, theirs[6:7], ""},
		"none at that position":    {2, 3, []digests.Digest{between}, "by event 25"},
		"an old match clears none": {9, 9, []digests.Digest{theirs[6], theirs[1]}, "by event 60"},
		"still remembered":         {2048, 2048, theirs[1024:1025], "by event 10240"},
		"forgotten, left to peer":  {3000, 3000, ours[7:8], ""},
		"a digest not kept here":   {2, 2, []digests.Digest{unknown}, ""},
	} {
		board := alarm.NewBoard(clock.System(), slog.New(slog.DiscardHandler))
		l := digests.NewLedger("here", board)
		for i, m := range ours[:c.end+1] {
			l.Record(m)
			if i == c.at {
				for _, m := range c.heard {
					l.Compare("there", m)
				}
				l.Compare("sound", m)
			}
		}
		got := board.List()
		if len(got) != min(1, len(c.want)) || c.want != "" && (!strings.Contains(got[0].Detail, c.want) || !strings.Contains(got[0].Detail, "here and there")) {
			t.Errorf("%s: got %v, want %q", name, got, c.want)
		}
		if !slices.Equal(l.Latest(), ours[c.end:c.end+1]) {
			t.Errorf("%s: the latest is %v", name, l.Latest())
		}
	}
}

func TestAgreementReachesOnlyAsFarAsThePeerHasComputed(t *testing.T) {
	ours := history(0)
	l := digests.NewLedger("here", alarm.NewBoard(clock.System(), slog.New(slog.DiscardHandler)))
	recorded := 0
	// Each digest is stamped with its number.
	for _, step := range []struct {
		name        string
		upTo, heard int
		want        vclock.Stamp
	}{
		{"level", 3, 3, 0},
		{"the peer stands still", 9, 3, 4},
		{"it gains", 9, 6, 7},
		{"an old beat", 9, 2, 7},
		{"it is further behind than is remembered", 2900, 6, 7},
		{"it is ahead", 2900, 2950, 7},
		{"this region passes that position", 2960, 6, 2951},
		{"level again", 2960, 2960, 0},
	} {
		for ; recorded <= step.upTo; recorded++ {
			l.RecordAt(ours[recorded], vclock.Stamp(recorded))
		}
		l.Compare("there", ours[step.heard])
		if got := l.Uncompared("there"); got != step.want {
			t.Errorf("%s: nothing is compared from %d on, want %d", step.name, got, step.want)
		}
	}
}

func TestAPeerThatRejoinsIsComparedAfresh(t *testing.T) {
	alarms := alarm.NewBoard(clock.System(), slog.New(slog.DiscardHandler))
	ledger, ours := digests.NewLedger("a", alarms), history(0)
	for _, d := range ours[:3] {
		ledger.Record(d)
	}
	ledger.Compare("b", history(1)[2])
	ledger.Forget("b")
	ledger.Compare("b", ours[2])
	if matched, diverged := ledger.Verdict("b"); !matched || diverged || len(alarms.List()) > 0 {
		t.Errorf("matched: %t, diverged: %t, alarms: %v", matched, diverged, alarms.List())
	}
}
