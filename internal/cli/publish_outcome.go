package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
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
	Settled  bool `json:"settled"`
	Rejected int  `json:"rejected"`
	Late     int  `json:"late"`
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

// outcome waits for the load to settle, and counts the reports that there are by then.
func (w *outcomeWatch) outcome(ctx context.Context, cursor string, wait time.Duration) (*loadOutcome, error) {
	o := &loadOutcome{}
	err := w.awaitSettled(ctx, cursor, wait)
	o.Settled = err == nil
	if refusal, ok := errors.AsType[*client.Error](err); !o.Settled && (!ok || refusal.Status != http.StatusGatewayTimeout) {
		return nil, err
	}
	rejected, err := w.tally(ctx, event.RejectedStream)
	if err != nil {
		return nil, err
	}
	late, err := w.tally(ctx, lateStream)
	if err != nil {
		return nil, err
	}
	o.Rejected, o.Late, o.Partial = len(rejected.rows), len(late.rows), rejected.partial || late.partial
	o.notes = append(rejected.notes("rejected"), late.notes("late")...)
	if rejected.differs != "" {
		o.notes = append(o.notes, "the first row that differs from a stored event is "+rejected.differs)
	}
	o.notes = append(o.notes, w.unfinished(ctx, o.Settled, wait)...)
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
	if !settled {
		return []string{fmt.Sprintf("the load is stored, but has not settled after %s, %s", wait, advice)}
	}
	if status, err := w.client.Status(ctx); err == nil && len(status.Computing) > 0 {
		return []string{fmt.Sprintf("%s is still reading history, %s", status.Computing[0].Rule, advice)}
	}
	return nil
}

// A reportTally is what one stream of reports says of a load.
type reportTally struct {
	stream         string
	rows           map[uint64]bool
	first, differs string // the earliest report of each kind
	partial        bool
}

func (w *outcomeWatch) tally(ctx context.Context, reports string) (reportTally, error) {
	ctx, cancel := context.WithTimeout(ctx, askFor)
	defer cancel()
	t := reportTally{stream: reports, rows: map[uint64]bool{}}
	// The first page is small, since most loads have no reports, and all of it is then older than they are.
	q := client.RecentQuery{Limit: 16}
	for read := 0; read < maxReports; {
		page, err := w.client.Recent(ctx, reports, q)
		if err != nil && q.Page == "" {
			return t, err
		}
		if err != nil {
			break
		}
		for _, report := range page.Events {
			if gjson.GetBytes(report, "id").Str == w.ends[reports] {
				return t, nil
			}
			w.count(&t, gjson.GetBytes(report, "data"))
		}
		if page.Next == "" {
			return t, nil
		}
		read += q.Limit
		q = client.RecentQuery{Page: page.Next, Limit: min(reportsPerPage, maxReports-read)}
	}
	t.partial = true
	return t, nil
}

func (w *outcomeWatch) count(t *reportTally, report gjson.Result) {
	about := report.Get("event")
	if report.Get("stream").Str != w.stream || !about.IsObject() {
		return
	}
	hash := w.sent.hash([]byte(about.Raw))
	if !w.sent.has(hash) {
		return
	}
	row := fmt.Sprintf("id %.80q", about.Get("id").Str)
	if number := about.Get("sourcerow"); number.Exists() {
		row = "row " + number.String()
	}
	rule := report.Get("rule").Str
	text := fmt.Sprintf("%s, by %s: %.300s", row, rule, cmp.Or(report.Get("reason").Str, report.Get("code").Str))
	if rule == "dedup" {
		t.differs = text
		return
	}
	t.rows[hash], t.first = true, text
}

func (t reportTally) notes(verdict string) []string {
	switch {
	case t.partial && len(t.rows) == 0:
		return []string{fmt.Sprintf("%s has grown by more than can be read here, so whether rows were %s is not known", t.stream, verdict)}
	case t.partial:
		return []string{fmt.Sprintf("%s: at least %d of the rows, which %s has; one is %s", verdict, len(t.rows), t.stream, t.first)}
	case len(t.rows) > 0:
		return []string{fmt.Sprintf("%s: %d of the rows, which %s has; the first is %s", verdict, len(t.rows), t.stream, t.first)}
	}
	return nil
}
