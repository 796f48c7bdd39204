package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"replicator/client"
	"replicator/internal/event"
)

const (
	lateStream = "sys.late"
	// maxReports is how many reports are read from each of sys.rejected and sys.late after a load.
	maxReports     = 50_000
	reportsPerPage = 2_000
	forecastPage   = 10_000
)

// An outcomeWatch finds what the rules did with the events of one load. It reads the streams of
// reports backwards, as far as where they ended before the load, so their length costs nothing.
type outcomeWatch struct {
	client *client.Client
	stream string
	ends   map[string]string // the id of each stream's last report before the load
	sent   *sentFilter
}

// A loadOutcome counts rows, each once however many rules have reported it.
type loadOutcome struct {
	Settled       bool           `json:"settled"`
	Rejected      int            `json:"rejected"`
	Late          int            `json:"late"`
	FirstRejected *client.Report `json:"first_rejected,omitempty"`
	FirstLate     *client.Report `json:"first_late,omitempty"`
	// Partial is set if there may be more reports than were read.
	Partial bool `json:"partial,omitempty"`

	notes []string
}

func watchOutcome(ctx context.Context, c *client.Client, stream string) (*outcomeWatch, error) {
	ctx, cancel := context.WithTimeout(ctx, askFor)
	defer cancel()
	w := &outcomeWatch{client: c, stream: stream, ends: map[string]string{}, sent: newSentFilter()}
	for _, reports := range []string{event.RejectedStream, lateStream} {
		page, err := c.Recent(ctx, reports, client.RecentQuery{Limit: 1})
		if err != nil {
			return nil, err
		}
		for _, report := range page.Events {
			w.ends[reports] = gjson.GetBytes(report, "id").Str
		}
	}
	return w, nil
}

// outcome waits for the load to settle, and counts the reports that there are by then. For
// what has not settled, it takes the region's forecast.
func (w *outcomeWatch) outcome(ctx context.Context, cursor string, wait time.Duration) (*loadOutcome, error) {
	err := w.awaitSettled(ctx, cursor, wait)
	o := &loadOutcome{Settled: err == nil}
	if refusal, ok := errors.AsType[*client.Error](err); !o.Settled && (!ok || refusal.Status != http.StatusGatewayTimeout) {
		return nil, err
	}
	// This is asked first, since a rule that ends its history meanwhile may report after the reports are read.
	unfinished := w.unfinished(ctx, o.Settled, wait)
	rejected, late := newTally(event.RejectedStream), newTally(lateStream)
	// The forecast goes first, so that a row that settles meanwhile is in one or the other.
	if !o.Settled {
		w.forecast(ctx, cursor, rejected, late)
	}
	if err := cmp.Or(w.readReports(ctx, rejected), w.readReports(ctx, late)); err != nil {
		return nil, err
	}
	o.Rejected, o.Late, o.Partial = len(rejected.rows), len(late.rows), rejected.partial || late.partial
	o.FirstRejected, o.FirstLate = rejected.first, late.first
	o.notes = slices.Concat(rejected.notes("rejected", o.Settled), late.notes("late", o.Settled), unfinished)
	return o, nil
}

func (w *outcomeWatch) awaitSettled(ctx context.Context, cursor string, wait time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, wait+askFor)
	defer cancel()
	_, err := w.client.Recent(ctx, lateStream, client.RecentQuery{Limit: 1, After: cursor, Timeout: wait})
	return err
}

// unfinished says why more reports may come.
func (w *outcomeWatch) unfinished(ctx context.Context, settled bool, wait time.Duration) (notes []string) {
	ctx, cancel := context.WithTimeout(ctx, askFor)
	defer cancel()
	const advice = "so rows may yet be rejected or late; sys.rejected and sys.late will have them"
	status, err := w.client.Status(ctx)
	switch {
	case !settled && err == nil && len(status.WaitingFor) > 0:
		return []string{fmt.Sprintf("the load is stored, but has not settled: it waits for %s, %s", strings.Join(status.WaitingFor, " and "), advice)}
	case !settled:
		return []string{fmt.Sprintf("the load is stored, but has not settled after %s, %s", wait, advice)}
	case err == nil && len(status.Computing) > 0:
		return []string{fmt.Sprintf("%s is still reading history, %s", status.Computing[0].Rule, advice)}
	}
	return nil
}

// forecast counts what the rules will leave out of the rows that have yet to settle. A region of
// the first release has no forecast, and the counts are then partial.
func (w *outcomeWatch) forecast(ctx context.Context, cursor string, rejected, late *reportTally) {
	ctx, cancel := context.WithTimeout(ctx, askFor)
	defer cancel()
	q := client.ForecastQuery{Limit: forecastPage, After: cursor}
	for len(rejected.rows)+len(late.rows) < maxReports {
		page, err := w.client.Forecast(ctx, w.stream, q)
		if err != nil {
			break
		}
		for _, report := range page.Rejected {
			rejected.add(w.sent, report)
		}
		for _, report := range page.Late {
			late.add(w.sent, report)
		}
		if page.Next == "" {
			return
		}
		q.Page = page.Next
	}
	rejected.partial, late.partial = true, true
}

// readReports counts what a stream of reports has gained since the load began.
func (w *outcomeWatch) readReports(ctx context.Context, t *reportTally) error {
	ctx, cancel := context.WithTimeout(ctx, askFor)
	defer cancel()
	// The first page is small, since most loads have no reports, and all of it is then older than they are.
	q := client.RecentQuery{Limit: 16}
	for read := 0; read < maxReports; {
		page, err := w.client.Recent(ctx, t.stream, q)
		if err != nil && q.Page == "" {
			return err
		}
		if err != nil {
			break
		}
		for _, raw := range page.Events {
			if gjson.GetBytes(raw, "id").Str == w.ends[t.stream] {
				return nil
			}
			data := gjson.GetBytes(raw, "data")
			// The receipt has counted the duplicates that differ.
			if data.Get("stream").Str == w.stream && data.Get("code").Str != "duplicate-differs" {
				t.add(w.sent, reportIn(data))
			}
		}
		if page.Next == "" {
			return nil
		}
		read += q.Limit
		q = client.RecentQuery{Page: page.Next, Limit: min(reportsPerPage, maxReports-read)}
	}
	t.partial = true
	return nil
}

func reportIn(data gjson.Result) client.Report {
	about := data.Get("event")
	return client.Report{
		Rule: data.Get("rule").Str, Code: data.Get("code").Str, Reason: data.Get("reason").Str,
		ID: about.Get("id").Str, Source: about.Get("source").Str, SourceRow: about.Get("sourcerow").Int(),
	}
}

// A reportTally is the rows of a load that one stream of reports has, or will have.
type reportTally struct {
	stream  string
	rows    map[uint64]bool
	first   *client.Report
	partial bool
}

func newTally(stream string) *reportTally {
	return &reportTally{stream: stream, rows: map[uint64]bool{}}
}

// add counts a report if it is about the load. Reports come newest first.
func (t *reportTally) add(sent *sentFilter, report client.Report) {
	hash := sent.hashOfReport(report)
	if sent.has(hash) {
		t.rows[hash], t.first = true, &report
	}
}

func (t *reportTally) notes(verdict string, settled bool) []string {
	switch {
	case t.partial && t.first == nil:
		return []string{fmt.Sprintf("not all reports could be read, so whether rows were %s is not known; see %s", verdict, t.stream)}
	case t.first == nil:
		return nil
	case t.partial:
		return []string{fmt.Sprintf("%s: at least %d of the rows; see %s; one is %s", verdict, len(t.rows), t.stream, describeReport(t.first))}
	case !settled:
		return []string{fmt.Sprintf("%s: %d of the rows so far, which %s will have; the first is %s", verdict, len(t.rows), t.stream, describeReport(t.first))}
	}
	return []string{fmt.Sprintf("%s: %d of the rows, which %s has; the first is %s", verdict, len(t.rows), t.stream, describeReport(t.first))}
}

func describeReport(r *client.Report) string {
	row := fmt.Sprintf("id %.80q", r.ID)
	if r.SourceRow > 0 {
		row = fmt.Sprint("row ", r.SourceRow)
	}
	return fmt.Sprintf("%s, by %s: %.300s", row, r.Rule, r.Reason)
}
