package api

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

const mib = 1 << 20

func mustGrow(t *testing.T, c *reservation, size int) *reservation {
	t.Helper()
	if c.tryGrow(size) != nil {
		t.Fatalf("no room for %d bytes with %d in use", size, c.budget.used)
	}
	return c
}

func TestBudgetKeepsRoomForEachKind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBudget(16 * mib)
		refused := func(c *reservation, size int) {
			t.Helper()
			if err := c.grow(t.Context(), size); !errors.Is(err, errNoMemory) {
				t.Fatalf("%d bytes with %d in use: %v", size, b.used, err)
			}
		}
		held := []*reservation{mustGrow(t, &reservation{budget: b, lasting: true}, 8*mib)}
		refused(&reservation{budget: b, lasting: true}, 1)
		held = append(held, mustGrow(t, &reservation{budget: b}, 4*mib), mustGrow(t, &reservation{budget: b}, 32*mib))
		refused(&reservation{budget: b}, 2*mib)
		for range 4 {
			held = append(held, mustGrow(t, &reservation{budget: b}, mib))
		}
		refused(&reservation{budget: b}, 1)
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
		var claims []*reservation
		for range 6 {
			claims = append(claims, mustGrow(t, &reservation{budget: b}, 2*mib))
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
		b, interrupt := newBudget(2*mib), make(chan struct{})
		mustGrow(t, &reservation{budget: b, interrupt: func() { t.Error("cut off a request that was not waiting for its client") }}, mib)
		stalled := mustGrow(t, &reservation{budget: b, interrupt: func() { close(interrupt) }}, mib)
		go func() {
			defer stalled.release()
			if !stalled.await(time.Now(), func() { <-interrupt }) {
				t.Error("the stalled request was not told")
			}
		}()
		if err := (&reservation{budget: b}).grow(t.Context(), mib); err != nil {
			t.Error(err)
		}
	})
}
