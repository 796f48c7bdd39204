package requests

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"replicator/conflict"
	"replicator/internal/base/problem"
	"replicator/internal/base/units"
	"replicator/internal/base/wire"
	"replicator/internal/feed"
	"replicator/internal/feed/await"
	"replicator/internal/fold/keyed"
	"replicator/internal/fold/provisional/keyview"
)

// KeyRead asks for one key of a keyed stream.
type KeyRead struct {
	Stream, Key string
	// Settled waits until no unsettled write to the key is held.
	Settled bool
	After   await.After
	// MaxBytes, unless zero, is the size of its events past which the answer is ErrLargeKey.
	MaxBytes int
}

// ErrLargeKey reports a key that is larger than KeyRead.MaxBytes.
var ErrLargeKey = errors.New("the key is larger than was asked for")

// KeyList asks for one page of a stream's keys.
type KeyList struct {
	Stream, Prefix, Page string
	Limit                int
	After                await.After
}

// Key returns one key as this region sees it.
func (h *Handler) Key(ctx context.Context, q KeyRead) (wire.Key, error) {
	deadline := h.Clock.Elapsed() + q.After.Limit()
	if err := h.awaitKeys(ctx, q.Stream, q.After, q.Settled); err != nil {
		return wire.Key{}, err
	}
	var state keyview.State
	var readErr error
	done, err := h.Waiter.Until(ctx, deadline-h.Clock.Elapsed(), true, func() bool {
		if strings.Contains(q.Key, "\x00") { // no subject does
			return true
		}
		state, readErr = h.KeyView.Key(q.Stream, q.Key)
		if !state.Settled && q.Settled {
			state = keyview.State{} // a reader holds no memory while it waits
		}
		return state.Settled || !q.Settled || readErr != nil
	})
	err = cmp.Or(err, h.explainKeys(q.Stream, readErr))
	if err != nil {
		return wire.Key{}, err
	}
	if !done {
		return wire.Key{}, problem.New(problem.Timeout, "after %s, key %q still has unsettled writes: %s waits for %s; try again, or read without `settled`",
			units.FormatDuration(q.After.Limit()), q.Key, h.Self.Region, cmp.Or(strings.Join(h.Waiter.WaitingFor(), ", "), "its fold"))
	}
	if _, size := keyed.Measure(&state.Register); q.MaxBytes > 0 && size > q.MaxBytes {
		return wire.Key{}, ErrLargeKey
	}
	key, exists := describeKey(q.Key, state)
	if !exists {
		return key, problem.New(problem.NotFound, "stream %s has no key %q in %s: it was never written, or is deleted%s", q.Stream, q.Key, h.Self.Region, unlessWrittenBy(state.Missing))
	}
	return key, nil
}

const (
	// absentPerPage bounds the deleted keys that one page passes over.
	absentPerPage = 10_000
	// keysAtOnce bounds the keys that are read in one pass over the unsettled batches, for which other reads of keys wait.
	keysAtOnce = 1024
)

// Keys returns one page of a stream's keys. It may be short and still have a next.
func (h *Handler) Keys(ctx context.Context, q KeyList) (wire.Keys, error) {
	page := wire.Keys{Keys: []wire.Key{}}
	start, err := base64.RawURLEncoding.DecodeString(q.Page)
	if err != nil {
		return page, errPage
	}
	if err := cmp.Or(feed.CheckLimit(q.Limit), h.awaitKeys(ctx, q.Stream, q.After, false)); err != nil {
		return page, err
	}
	from, limit := max(string(start), q.Prefix), cmp.Or(q.Limit, feed.DefaultLimit)
	size, absent := 0, 0
	var names []string
	for ctx.Err() == nil {
		// The key after the page's last is read too, since it may be deleted. So may any number before it.
		names, from, err = h.moreKeys(q, names, from, min(keysAtOnce, limit+1-len(page.Keys)+absent))
		if err != nil || len(names) == 0 {
			return page, h.explainKeys(q.Stream, err)
		}
		states, err := h.KeyView.Keys(q.Stream, names, feed.MaxPageBytes)
		if err != nil {
			return page, h.explainKeys(q.Stream, err)
		}
		for i, state := range states {
			_, exists := state.Register.Current()
			if exists && len(page.Keys) == limit || absent == absentPerPage || size >= feed.MaxPageBytes {
				page.Next = base64.RawURLEncoding.EncodeToString([]byte(names[i]))
				return page, nil
			}
			key, _ := describeKey(names[i], state)
			_, read := keyed.Measure(&state.Register)
			size += max(read, len(key.Value)+len(key.Event)+sizeOf(key.Siblings))
			if exists {
				page.Keys = append(page.Keys, key)
			} else {
				absent++
			}
		}
		names = names[len(states):]
	}
	return page, ctx.Err()
}

// moreKeys adds the keys from one on until there are count, and returns the key to go on from.
func (h *Handler) moreKeys(q KeyList, names []string, from string, count int) (_ []string, next string, _ error) {
	for len(names) < count {
		name, found, err := h.KeyView.NextKey(q.Stream, from)
		if err != nil || !found || !strings.HasPrefix(name, q.Prefix) {
			return names, from, err
		}
		// No subject holds a zero byte, so this is the first key that can follow.
		names, from = append(names, name), name+"\x01"
	}
	return names, from, nil
}

// computingTimeout is how long a read waits for a new rule, which is enough for a short history.
const computingTimeout = 2 * time.Second

// awaitKeys also waits for a stream that has just become keyed.
func (h *Handler) awaitKeys(ctx context.Context, stream string, after await.After, settled bool) error {
	if err := feed.CheckName("stream", stream); err != nil {
		return err
	}
	if err := h.Waiter.AwaitCursor(ctx, after, settled); err != nil {
		return err
	}
	_, err := h.Waiter.Until(ctx, min(after.Limit(), computingTimeout), true, func() bool { return !h.Fold.Progress().IsComputing(keyed.RuleName(stream)) })
	return err
}

func (h *Handler) explainKeys(stream string, err error) error {
	switch {
	case errors.Is(err, keyview.ErrNotKeyed):
		return problem.New(problem.NotFound, "stream %s has no keys; give it `conflicts` in the rules", stream)
	case errors.Is(err, keyview.ErrComputing):
		return problem.New(problem.Unavailable, "the keys of %s are still being computed from its history; status shows the progress", stream)
	}
	return h.StopIfDamaged(err)
}

func describeKey(name string, state keyview.State) (wire.Key, bool) {
	register := &state.Register
	current, exists := register.Current()
	if !exists {
		return wire.Key{}, false
	}
	return wire.Key{
		Key: name, Value: register.Value(), Event: keyed.AppendDelivered(nil, current), Settled: state.Settled,
		Siblings: delivered(register.Siblings()), ETag: tagOf(register), Missing: state.Missing,
	}, true
}

func tagOf(register *conflict.Register) string { return fmt.Sprintf(`"%x"`, register.Version()) }

func delivered(writes []conflict.Write) []json.RawMessage {
	events := make([]json.RawMessage, len(writes))
	for i, w := range writes {
		events[i] = keyed.AppendDelivered(nil, w)
	}
	return events
}

func sizeOf(events []json.RawMessage) (size int) {
	for _, e := range events {
		size += len(e)
	}
	return size
}
