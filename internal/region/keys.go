package region

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"replicator/conflict"
	"replicator/internal/base/problem"
	"replicator/internal/base/units"
	"replicator/internal/base/wire"
	"replicator/internal/fold/keyed"
	"replicator/internal/fold/provisional/keyview"
	"replicator/internal/journal/ingest"
)

// Key returns one key as this region sees it.
func (r *Region) Key(ctx context.Context, q KeyRead) (wire.Key, error) {
	deadline := r.seams.Clock.Elapsed() + q.After.timeout()
	if err := r.awaitKeys(ctx, q.Stream, q.After, q.Settled); err != nil {
		return wire.Key{}, err
	}
	var register conflict.Register
	var settled bool
	var readErr error
	done, err := r.until(ctx, deadline-r.seams.Clock.Elapsed(), true, func() bool {
		if strings.Contains(q.Key, "\x00") { // no subject does
			return true
		}
		register, settled, readErr = r.keys.Key(q.Stream, q.Key)
		return settled || !q.Settled || readErr != nil
	})
	err = cmp.Or(err, r.explainKeys(q.Stream, readErr))
	if err != nil {
		return wire.Key{}, err
	}
	if !done {
		return wire.Key{}, problem.New(problem.Timeout, "after %s, key %q still has unsettled writes: %s waits for %s; try again, or read without `settled`",
			units.FormatDuration(q.After.timeout()), q.Key, r.dir.Self.Region, cmp.Or(strings.Join(r.waitingFor(), ", "), "its fold"))
	}
	key, exists := describeKey(q.Key, &register, settled)
	if !exists {
		return key, problem.New(problem.NotFound, "stream %s has no key %q in %s: it was never written, or is deleted", q.Stream, q.Key, r.dir.Self.Region)
	}
	return key, nil
}

// Keys returns one page of a stream's keys. It may be short and still have a next.
func (r *Region) Keys(ctx context.Context, q KeyList) (wire.Keys, error) {
	page := wire.Keys{Keys: []wire.Key{}}
	start, err := base64.RawURLEncoding.DecodeString(q.Page)
	if err != nil {
		return page, errPage
	}
	if err := cmp.Or(checkLimit(q.Limit), r.awaitKeys(ctx, q.Stream, q.After, false)); err != nil {
		return page, err
	}
	// No subject holds a zero byte, so key+"\x01" is the first that can follow key.
	for from, size := max(string(start), q.Prefix), 0; ctx.Err() == nil; {
		name, found, err := r.keys.NextKey(q.Stream, from)
		if err != nil || !found || !strings.HasPrefix(name, q.Prefix) {
			return page, r.explainKeys(q.Stream, err)
		}
		register, settled, err := r.keys.Key(q.Stream, name)
		if err != nil {
			return page, r.explainKeys(q.Stream, err)
		}
		if key, exists := describeKey(name, &register, settled); exists {
			if len(page.Keys) == cmp.Or(q.Limit, DefaultLimit) || size >= MaxPageBytes {
				page.Next = base64.RawURLEncoding.EncodeToString([]byte(name))
				return page, nil
			}
			page.Keys, size = append(page.Keys, key), size+len(key.Value)+len(key.Event)+sizeOf(key.Siblings)
		}
		from = name + "\x01"
	}
	return page, ctx.Err()
}

var errPage = problem.New(problem.Invalid, "`page` is not the `next` of an earlier answer; pass one exactly as it was received")

// computingPatience is how long a read waits for a new rule, which is enough for a short history.
const computingPatience = 2 * time.Second

// awaitKeys also waits for a stream that has just become keyed.
func (r *Region) awaitKeys(ctx context.Context, stream string, after After, settled bool) error {
	if err := checkName("stream", stream); err != nil {
		return err
	}
	if err := r.await(ctx, after, settled); err != nil {
		return err
	}
	_, err := r.until(ctx, min(after.timeout(), computingPatience), true, func() bool { return !r.fold.Progress().IsComputing(keyed.RuleName(stream)) })
	return err
}

func (r *Region) explainKeys(stream string, err error) error {
	switch {
	case errors.Is(err, keyview.ErrNotKeyed):
		return problem.New(problem.NotFound, "stream %s has no keys; give it `conflicts` in the rules", stream)
	case errors.Is(err, keyview.ErrComputing):
		return problem.New(problem.Unavailable, "the keys of %s are still being computed from its history; status shows the progress", stream)
	}
	return r.watch(err)
}

func describeKey(name string, register *conflict.Register, settled bool) (wire.Key, bool) {
	current, exists := register.Current()
	if !exists {
		return wire.Key{}, false
	}
	return wire.Key{
		Key: name, Value: register.Value(), Event: keyed.AppendDelivered(nil, current), Settled: settled,
		Siblings: delivered(register.Siblings()), ETag: tagOf(register),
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

// conditionOf returns the condition of a publish, or nil if it has none.
func (r *Region) conditionOf(ctx context.Context, p Publish) (*ingest.Condition, error) {
	if len(p.IfMatch) == 0 && !p.IfAbsent || len(p.Events) == 0 {
		return nil, nil
	}
	if r.fold.Progress().Rules.Streams[p.Stream].Conflicts == nil {
		return nil, problem.New(problem.Precondition, "stream %s has no keys for a condition to match; give it `conflicts` in the rules", p.Stream)
	}
	key := p.Events[0].Subject()
	for i := range p.Events {
		if !bytes.Equal(p.Events[i].Subject(), key) {
			return nil, problem.New(problem.Invalid, "event %d has another subject than the first, but a conditional publish writes one key", i+1)
		}
	}
	if err := r.awaitKeys(ctx, p.Stream, After{Timeout: p.After.Timeout}, false); err != nil {
		return nil, err
	}
	cond := &ingest.Condition{Key: string(key)}
	cond.Check = func() error { return r.checkCondition(p, cond.Key) }
	// Only the writer's check counts. This one warms the overlay, to keep that one short.
	if err := cond.Check(); err != nil && problem.KindOf(err) != problem.Precondition {
		return nil, err
	}
	return cond, nil
}

func (r *Region) checkCondition(p Publish, key string) error {
	register, _, err := r.keys.Key(p.Stream, key)
	if err != nil {
		return r.explainKeys(p.Stream, err)
	}
	switch _, exists := register.Current(); {
	case exists && p.IfAbsent:
		return problem.New(problem.Precondition, "key %q exists in %s; nothing was stored", key, r.dir.Self.Region)
	case len(p.IfMatch) == 0:
		return nil
	case !exists:
		return problem.New(problem.Precondition, "key %q does not exist in %s; nothing was stored", key, r.dir.Self.Region)
	case !slices.Contains(p.IfMatch, "*") && !slices.Contains(p.IfMatch, tagOf(&register)):
		return problem.New(problem.Precondition, "key %q has changed in %s, and its ETag is now %s; nothing was stored, so read it again", key, r.dir.Self.Region, tagOf(&register))
	}
	return nil
}
