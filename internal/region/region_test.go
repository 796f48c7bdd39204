package region

import (
	"context"
	"errors"
	"testing"

	"replicator/internal/base/problem"
	"replicator/internal/feed/await"
)

func TestAReadThatAStopCutsShortSendsTheClientElsewhere(t *testing.T) {
	life, stop := context.WithCancel(t.Context())
	r := &Region{Waiter: &await.Waiter{Life: life}}
	closed := errors.New("the store is closed")
	if got := problem.KindOf(r.StopIfDamaged(closed)); got != problem.Internal {
		t.Errorf("while the region runs, the error is of kind %d", got)
	}
	stop()
	if got := problem.KindOf(r.StopIfDamaged(closed)); got != problem.Unavailable {
		t.Errorf("once it has stopped, the error is of kind %d", got)
	}
	if err := r.StopIfDamaged(nil); err != nil {
		t.Errorf("a read that succeeded gives %v", err)
	}
}
