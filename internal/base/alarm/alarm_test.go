package alarm_test

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/base/clock"
)

type fakeClock struct {
	clock.Clock
	elapsed, offset time.Duration
}

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func (c *fakeClock) Wall() time.Time        { return start.Add(c.elapsed + c.offset) }
func (c *fakeClock) Elapsed() time.Duration { return c.elapsed }

func TestAnAlarmKeepsItsStartUntilItIsClearedOrExpires(t *testing.T) {
	c, log := &fakeClock{}, &strings.Builder{}
	b := alarm.NewBoard(c, slog.New(slog.NewTextHandler(log, nil)))
	set := func(subject, detail string) func() { return func() { b.Set(alarm.LinkDown, subject, detail) } }
	raise := func() { b.RaiseFor(1500*time.Millisecond, alarm.LinkRefused, "x", "passing") }
	wait := func() {}
	// Each step takes a second. Alarms are written as detail@since.
	for i, step := range []struct {
		do              func()
		want            string
		raised, cleared int
	}{
		{set("x", ""), "", 0, 0},
		{set("x", "one"), "one@1", 1, 0},
		{set("y", "another"), "one@1 another@2", 2, 0},
		{set("x", "updated"), "updated@1 another@2", 2, 0},
		{set("y", ""), "updated@1", 2, 1},
		{raise, "updated@1 passing@5", 3, 1},
		{raise, "updated@1 passing@5", 3, 1},
		{wait, "updated@1 passing@5", 3, 1},
		{wait, "updated@1", 3, 2},
		{raise, "updated@1 passing@9", 4, 2},
	} {
		c.elapsed = time.Duration(i) * time.Second
		step.do()
		var got []string
		for _, a := range b.List() {
			got = append(got, fmt.Sprintf("%s@%d", a.Detail, a.Since.Second()))
		}
		if strings.Join(got, " ") != step.want || strings.Count(log.String(), "raised") != step.raised || strings.Count(log.String(), "cleared") != step.cleared {
			t.Fatalf("step %d: got %q, want %q; the log:\n%s", i, got, step.want, log)
		}
	}
}

func TestAFloodIsBoundedAndHidesNoOtherKind(t *testing.T) {
	b := alarm.NewBoard(&fakeClock{}, slog.New(slog.DiscardHandler))
	for i := range 1000 {
		b.RaiseFor(time.Minute, alarm.LinkRefused, fmt.Sprint(i), "refused")
	}
	b.RaiseFor(time.Minute, alarm.DiskShare, "here", "full")
	b.Set(alarm.LinkDown, "there", "down")
	counts := map[string]int{}
	for _, a := range b.List() {
		counts[a.Code]++
	}
	if got := fmt.Sprint(counts); got != "map[disk-share:1 link-down:1 link-refused:64]" {
		t.Error(got)
	}
}
