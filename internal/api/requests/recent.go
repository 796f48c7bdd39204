package requests

import (
	"cmp"
	"context"
	"errors"
	"unicode/utf8"

	"replicator/internal/base/problem"
	"replicator/internal/base/wire"
	"replicator/internal/event"
	"replicator/internal/feed"
	"replicator/internal/feed/recent"
)

// maxSearch is the longest text that can be searched for, in bytes.
const maxSearch = 1024

// Recent returns one page of a stream's events, newest first.
func (h *Handler) Recent(ctx context.Context, q recent.Query) (wire.Recent, error) {
	if len(q.Search) > maxSearch {
		return wire.Recent{}, problem.New(problem.Invalid, "`search` has %d bytes; give at most %d", len(q.Search), maxSearch)
	}
	if q.ID != "" && (q.Search != "" || len(q.Types) > 0 || q.Page != "") {
		return wire.Recent{}, problem.New(problem.Invalid, "`id` is an exact look-up; leave out `search`, `types` and `page`")
	}
	if len(q.ID) > event.MaxIDSize || !utf8.ValidString(q.ID) {
		return wire.Recent{}, problem.New(problem.Invalid, "`id` must be the id of an event: at most %d bytes of UTF-8", event.MaxIDSize)
	}
	if err := cmp.Or(feed.CheckLimit(q.Limit), feed.CheckName("stream", q.Stream), h.Waiter.Running()); err != nil {
		return wire.Recent{}, err
	}
	q.Limit, q.MaxBytes = cmp.Or(q.Limit, feed.DefaultLimit), feed.MaxPageBytes
	source := recent.Source{Journal: h.Journal, Fold: h.Fold}
	if q.ID != "" {
		page, err := source.LookUp(ctx, h.Dir.Index, q)
		return page, h.StopIfDamaged(err)
	}
	page, err := source.Read(ctx, q)
	if errors.Is(err, recent.ErrPage) {
		return page, errPage
	}
	return page, h.StopIfDamaged(err)
}

// Forecast returns one page of what the rules will leave out of a stream's unsettled events.
func (h *Handler) Forecast(ctx context.Context, q recent.Query) (wire.Forecast, error) {
	if err := cmp.Or(feed.CheckLimit(q.Limit), feed.CheckName("stream", q.Stream), h.Waiter.Running()); err != nil {
		return wire.Forecast{}, err
	}
	if event.IsReserved(q.Stream) {
		return wire.Forecast{}, problem.New(problem.Invalid, "%s is a derived stream; name the stream that the events were published to", q.Stream)
	}
	q.Limit, q.MaxBytes = cmp.Or(q.Limit, feed.DefaultLimit), feed.MaxPageBytes
	page, err := recent.Source{Journal: h.Journal, Fold: h.Fold}.Forecast(ctx, q)
	if errors.Is(err, recent.ErrPage) {
		return page, errPage
	}
	return page, h.StopIfDamaged(err)
}
