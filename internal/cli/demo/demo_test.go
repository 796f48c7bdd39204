package demo

import (
	"bytes"
	"context"
	"os"
	"strings"
	"testing"
)

// interrupter presses Ctrl-C when it is shown some text.
type interrupter struct {
	bytes.Buffer
	at        string
	interrupt func()
}

func (i *interrupter) Write(p []byte) (int, error) {
	if bytes.Contains(p, []byte(i.at)) {
		i.interrupt()
	}
	return i.Buffer.Write(p)
}

func TestTheStoryPassesItsChecksAndCleansUp(t *testing.T) {
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	out := interrupter{at: "Or try:", interrupt: interrupt}
	if err := Run(ctx, &out, Options{Keep: true}); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	for _, want := range []string{"ok: the two settle all 9500 orders", "its 4000 orders have settled late", "ok: every region has settled exactly 13500 orders", "ok: the three digests are equal", "ok: there is one compensation", "ok: every region issues it as revision 1", "ok: the cancelled order got one refund", "ok: the other went once", "Each has a dashboard"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the story lacks %q:\n%s", want, &out)
		}
	}
	if left, _ := os.ReadDir(scratch); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestAFalseClaimIsAnError(t *testing.T) {
	var out bytes.Buffer
	s := story{out: &out}
	if err := s.check(false, "two is three"); err == nil || out.Len() > 0 || s.checks > 0 {
		t.Errorf("got %v, after printing %q", err, &out)
	}
}
