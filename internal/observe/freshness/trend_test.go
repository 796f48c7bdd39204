package freshness

import (
	"testing"
	"time"

	"replicator/vclock"
)

func TestOnlyAQueueThatGainsHasAnEnd(t *testing.T) {
	second := func(n int) vclock.Stamp { return vclock.Stamp(time.Duration(n) * time.Second) }
	var tr trend
	for _, step := range []struct{ now, oldest, left int }{
		{1000, 100, 0}, {1010, 105, 0}, {1020, 135, 443}, {1030, 135, 448}, {1041, 135, 0}, {1050, 50, 0}, {1060, 160, 90}, {1061, 0, 0},
	} {
		tr.observe(second(step.now), second(step.oldest))
		left := 0
		if s := tr.secondsLeft(second(step.now)); s != nil {
			left = int(*s)
		}
		if left != step.left {
			t.Errorf("%+v: got %d seconds left", step, left)
		}
	}
}

func TestAReaderThatKeepsUpHasNoEnd(t *testing.T) {
	ms := func(n int) vclock.Stamp { return vclock.Stamp(time.Duration(n) * time.Millisecond) }
	var tr trend
	// It commits all that it has every 10 s, and is measured a little sooner after the second commit.
	for _, step := range []struct{ now, oldest int }{{10_900, 10_000}, {19_900, 10_000}, {20_890, 20_000}, {28_900, 20_000}} {
		tr.observe(ms(step.now), ms(step.oldest))
		if left := tr.secondsLeft(ms(step.now)); left != nil {
			t.Errorf("%+v: got %v seconds left", step, *left)
		}
	}
}
