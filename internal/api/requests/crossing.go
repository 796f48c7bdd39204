package requests

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"

	"github.com/google/uuid"

	"replicator/conflict"
	"replicator/internal/base/wire"
	"replicator/internal/feed"
	"replicator/internal/fold"
	"replicator/internal/fold/keyed"
)

// The search among resolved conflicts for one that crossed a winner ends at either limit.
const (
	crossingsSearched     = 16 * conflictsAtOnce
	crossingBytesSearched = 8 * feed.MaxPageBytes
)

// findCrossing returns the id of a later conflict that has put the winner of c in question, or "".
func (h *Handler) findCrossing(c *keyed.Conflict) (string, error) {
	var register conflict.Register
	err := h.Fold.View(func(v fold.View) (err error) {
		register, err = keyed.Register(v.State, c.Stream, c.Key)
		return err
	})
	if err != nil {
		return "", err
	}
	held := slices.Collect(register.Writes())
	isHeld := slices.ContainsFunc(held, func(w conflict.Write) bool { return w.Place == c.Winner.Place })
	switch {
	case isHeld && len(held) == 1:
		return "", nil
	case isHeld && register.Siblings() != nil:
		return keyed.OpenID(c.Stream, c.Key, &register).String(), nil
	}
	return h.findResolvedCrossing(c)
}

func (h *Handler) findResolvedCrossing(c *keyed.Conflict) (id string, err error) {
	// An id starts with the stamp at which its conflict arose.
	var from uuid.UUID
	binary.BigEndian.PutUint64(from[:], uint64(max(c.Since(), c.Winner.Place.Stamp)))
	looked, size := 0, 0
	for more := true; more && looked < crossingsSearched && size < crossingBytesSearched && err == nil; {
		more = false
		pauseAt, pauseAtSize := looked+conflictsAtOnce, size+feed.MaxPageBytes
		err = h.Fold.View(func(v fold.View) error {
			return keyed.ScanConflicts(v.State, false, from, func(other *keyed.Conflict) bool {
				if looked == pauseAt || size >= pauseAtSize {
					from, more = other.ID, true
					return false
				}
				looked++
				for _, w := range other.Writes {
					size += len(w.Event)
				}
				if other.Stream == c.Stream && other.Key == c.Key && hasWrite(other, *c.Winner) && other.Winner.Place != c.Winner.Place {
					id = other.ID.String()
				}
				return id == ""
			})
		})
	}
	return id, err
}

// addCrossings completes a trace. A decision is a write of its own, so its conflicts do not mention the event that it chose.
func (h *Handler) addCrossings(ctx context.Context, traced []wire.TraceConflict) error {
	for i, t := range traced {
		if t.Outcome != wire.TraceWon || t.Reason != conflict.ReasonResolution {
			continue
		}
		c, err := h.lookUpConflict(t.ID)
		if err == nil && c != nil && c.Winner != nil {
			traced[i].CrossedBy, err = h.findCrossing(c)
		}
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}
