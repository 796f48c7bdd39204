package client

import "context"

// Report says why a rule leaves an event out.
type Report struct {
	// Rule is the name of a window or a join, or "dedup" for a duplicate that differs.
	Rule string `json:"rule"`
	// Code is the one in sys.rejected or sys.late, and Reason its sentence.
	Code   string `json:"code"`
	Reason string `json:"reason"`
	ID     string `json:"id"`
	Source string `json:"source"`
	// SourceRow is the event's sourcerow: its number among the rows of its file. It is 0 if there is none.
	SourceRow int64 `json:"sourcerow,omitempty"`
}

// Forecast is one page of what windows and joins will leave out of the events that have yet to settle.
// Each list is newest first, and has an event once, under the first rule that reports it.
type Forecast struct {
	Rejected []Report `json:"rejected"`
	// Late goes by the watermarks as they stand, so more may be late by the time they settle.
	Late []Report `json:"late"`
	// Next asks for older events. Only an empty one means the end.
	Next string `json:"next"`
}

// ForecastQuery chooses a page of a Forecast.
type ForecastQuery struct {
	// Page is the Next of an earlier answer.
	Page string
	// Limit is the most events that are judged for a page; 0 means the server's default.
	Limit int
	// After, the cursor of a Receipt, makes the region first hold that publish.
	After string
}

// Forecast judges a stream's unsettled events by the rules in force. It needs no other region.
func (c *Client) Forecast(ctx context.Context, stream string, q ForecastQuery) (Forecast, error) {
	return do(ctx, c, list(streamPath(stream)+"/forecast", q.Page, q.Limit, q.After), func(f Forecast) bool { return f.Rejected != nil })
}
