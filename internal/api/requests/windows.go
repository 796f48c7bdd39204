package requests

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"replicator/internal/base/problem"
	"replicator/internal/base/wire"
	"replicator/internal/feed"
	"replicator/internal/feed/await"
	"replicator/internal/fold"
	"replicator/internal/fold/provisional/windowview"
	"replicator/windowing"
)

// WindowList asks for one page of a window rule's results.
type WindowList struct {
	Name string
	// Key is the first parts of the keys that are wanted.
	Key []string
	// From and To select the windows that start in [From, To). Zero leaves an end open.
	From, To time.Time
	// Descending asks for the latest start first, and needs a whole Key.
	Descending bool
	Page       string
	Limit      int
	After      await.After
}

// Explain asks for the events behind one result.
type Explain struct {
	Name  string
	Key   []string
	Start time.Time
	Page  string
	Limit int
	After await.After
}

// Windows returns one page of a rule's results, provisional ones included.
func (h *Handler) Windows(ctx context.Context, q WindowList) (wire.Windows, error) {
	query := windowview.Query{
		Name: q.Name, Key: q.Key, Limit: cmp.Or(q.Limit, feed.DefaultLimit), MaxBytes: feed.MaxPageBytes,
		Starts: windowing.Span{Start: timeOr(q.From, windowing.Earliest), End: timeOr(q.To, windowing.Latest)},
	}
	if q.Page != "" {
		position, err := base64.RawURLEncoding.DecodeString(q.Page)
		from, ok := windowview.DecodePosition(position)
		if err != nil || !ok {
			return wire.Windows{}, errPage
		}
		query.From = from
	}
	read := h.WindowView.Read
	if q.Descending {
		read = h.WindowView.Latest
		if q.Page != "" {
			query.Starts.End, query.From = query.Starts.End.Min(query.From.End), windowview.Position{}
		}
	}
	var page *windowview.Page
	err := h.readWindows(ctx, q.Name, q.Limit, q.After, func() (err error) {
		page, err = read(ctx, query)
		return err
	})
	if errors.Is(err, windowview.ErrPartialKey) {
		return wire.Windows{}, problem.New(problem.Invalid, "order=desc reads one key, so give each part of it as `key`; /v1/windows/%s/keys lists the keys", q.Name)
	} else if err != nil {
		return wire.Windows{}, err
	}

	out := wire.Windows{
		Watermark: h.describeWatermark(page.Watermark), WaitingFor: h.Waiter.WaitingFor(), KeyPaths: []string{},
		LeftOut: page.Omissions.LeftOut, Unread: append([]string{}, page.Omissions.Unread...),
		NotComputedBefore: timeIfValid(page.Complete), Results: page.Results,
	}
	rule := page.Progress.Rules.Windows[q.Name]
	for _, path := range rule.Input.Key {
		out.KeyPaths = append(out.KeyPaths, path.String())
	}
	out.Aggregates = rule.Layout.Names
	if page.Next != nil {
		out.Next = base64.RawURLEncoding.EncodeToString(page.Next.Encode())
	}
	return out, nil
}

// Explain returns the settled events behind one result.
func (h *Handler) Explain(ctx context.Context, q Explain) (out wire.Explanation, err error) {
	skip, err := strconv.ParseUint(cmp.Or(q.Page, "0"), 10, 63)
	if err != nil {
		return out, errPage
	}
	err = h.readWindows(ctx, q.Name, q.Limit, q.After, func() (err error) {
		out, err = h.WindowView.Explain(ctx, windowview.ExplainQuery{
			Name: q.Name, Key: q.Key, Start: windowing.TimeOf(q.Start), Skip: skip, Limit: cmp.Or(q.Limit, feed.DefaultLimit), MaxBytes: feed.MaxPageBytes,
		})
		return err
	})
	if errors.Is(err, windowview.ErrNoResult) {
		return out, problem.New(problem.NotFound, "%s has no settled result with key %.200q that starts at %s; take both from its list of results",
			q.Name, q.Key, windowing.TimeOf(q.Start))
	}
	if given := skip + uint64(len(out.Events)); given < out.Found {
		out.Next = strconv.FormatUint(given, 10)
	}
	return out, err
}

// readWindows calls read again while the rule is being computed, for a while.
func (h *Handler) readWindows(ctx context.Context, name string, limit int, after await.After, read func() error) error {
	deadline := h.Clock.Elapsed() + after.Limit()
	if err := cmp.Or(feed.CheckName("window", name), feed.CheckLimit(limit)); err != nil {
		return err
	}
	if err := h.Waiter.AwaitCursor(ctx, after, true); err != nil {
		return err
	}
	patience := deadline - h.Clock.Elapsed()
	if after.Cursor == "" {
		patience = min(patience, computingTimeout)
	}
	var readErr error
	_, err := h.Waiter.Until(ctx, patience, true, func() bool {
		readErr = read()
		return !errors.Is(readErr, windowview.ErrComputing)
	})
	switch {
	case errors.Is(readErr, windowview.ErrNoRule):
		known := slices.Sorted(maps.Keys(h.Fold.Progress().Rules.Windows))
		sees := h.visibilityOf(ctx)
		known = slices.DeleteFunc(known, func(name string) bool { return !sees("window." + name) })
		return problem.New(problem.NotFound, "the rules in force in %s have no window %s; they have %s", h.Self.Region, name, cmp.Or(strings.Join(known, ", "), "none"))
	case err == nil && errors.Is(readErr, windowview.ErrComputing) && h.Fold.Paused():
		return problem.New(problem.Unavailable, "window %s is half computed, and the fold is paused for lack of disk; the stream window.%[1]s has its closed results, and the alarm fold-paused says what to do", name)
	case err == nil && errors.Is(readErr, windowview.ErrComputing):
		return problem.New(problem.Unavailable, "window %s is being computed; status shows the progress, so try again shortly", name)
	}
	return h.StopIfDamaged(cmp.Or(err, readErr))
}

// describeWatermark blames the members that stop log time, or else the slowest that are not idle.
// One that is away is idle only as far as its last lease, so it holds back any rule that waits for it, whoever else is silent.
func (h *Handler) describeWatermark(w fold.Watermark) wire.Watermark {
	out := wire.Watermark{Rule: w.Rule, Watermark: timeIfValid(w.Time), HeldBy: h.Waiter.Silent()}
	cutOff := len(out.HeldBy) > 0
	p := h.Fold.Progress()
	waitsForAll := len(p.Presence.Missing) == 0 || !slices.Contains(presentOnly(p.Rules.Rules), w.Rule)
	for _, m := range w.Members {
		_, away := p.Presence.Missing.Named(m.Region)
		out.Members = append(out.Members, wire.MemberWatermark{Region: m.Region, Watermark: timeIfValid(m.Time), Idle: m.Idle, Away: away})
		awaited := !m.Idle && !cutOff
		if away {
			awaited = waitsForAll
		}
		if awaited && !w.Time.Before(m.Time) && !slices.Contains(out.HeldBy, m.Region) {
			out.HeldBy = append(out.HeldBy, m.Region)
		}
	}
	slices.Sort(out.HeldBy)
	return out
}

func timeOr(t time.Time, absent windowing.Time) windowing.Time {
	if t.IsZero() {
		return absent
	}
	return windowing.TimeOf(t)
}

func timeIfValid(t windowing.Time) *time.Time {
	if !t.Valid() {
		return nil
	}
	return new(t.Std())
}
