package api

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

const mib = 1 << 20

func mustGrow(t *testing.T, c *claim, size int) *claim {
	t.Helper()
	if c.tryGrow(size) != nil {
		t.Fatalf("no room for %d bytes with %d in use", size, c.budget.used)
	}
	return c
}

func TestBudgetKeepsRoomForEachKind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBudget(16 * mib)
		refused := func(c *claim, size int) {
			t.Helper()
			if err := c.grow(t.Context(), size); !errors.Is(err, errNoMemory) {
				t.Fatalf("%d bytes with %d in use: %v", size, b.used, err)
			}
		}
		held := []*claim{mustGrow(t, &claim{budget: b, lasting: true}, 8*mib)}
		refused(&claim{budget: b, lasting: true}, 1)
		held = append(held, mustGrow(t, &claim{budget: b}, 4*mib), mustGrow(t, &claim{budget: b}, 32*mib))
		refused(&claim{budget: b}, 2*mib)
		for range 4 {
			held = append(held, mustGrow(t, &claim{budget: b}, mib))
		}
		refused(&claim{budget: b}, 1)
		for _, c := range held {
			c.release()
		}
		if b.used != 0 || len(b.claims) != 0 || b.overdraft != nil {
			t.Errorf("after release: %d bytes, %d claims, overdraft %v", b.used, len(b.claims), b.overdraft)
		}
	})
}

func TestGrowingClaimsDoNotDeadlock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, done := newBudget(16*mib), make(chan error)
		var claims []*claim
		for range 6 {
			claims = append(claims, mustGrow(t, &claim{budget: b}, 2*mib))
		}
		for _, c := range claims {
			go func() {
				defer c.release()
				done <- c.grow(t.Context(), 8*mib)
			}()
		}
		for range claims {
			if err := <-done; err != nil {
				t.Error(err)
			}
		}
	})
}

func TestOnlyAStalledClientLosesItsMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, cut := newBudget(2*mib), make(chan struct{})
		mustGrow(t, &claim{budget: b, cut: func() { t.Error("cut off a request that was not waiting for its client") }}, mib)
		stalled := mustGrow(t, &claim{budget: b, cut: func() { close(cut) }}, mib)
		go func() {
			defer stalled.release()
			if !stalled.await(time.Now(), func() { <-cut }) {
				t.Error("the stalled request was not told")
			}
		}()
		if err := (&claim{budget: b}).grow(t.Context(), mib); err != nil {
			t.Error(err)
		}
	})
}
