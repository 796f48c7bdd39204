package api

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"replicator/internal/event/binarymode"
	"replicator/internal/feed"
)

var writers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, writeChunk) }}

func (s *server) getEvents(x *exchange) error {
	q := x.query
	req := feed.Query{
		Stream:   x.PathValue("stream"),
		Cursor:   q.text("cursor"),
		Consumer: q.text("consumer"),
		Settled:  q.choice("order", "live", "settled") == "settled",
		Types:    q.list("types"),
		Home:     q.choice("scope", "all", "home") == "home",
		HomeOf:   q.text("home"),
		Limit:    q.limit(),
		Wait:     q.duration("wait"),
		After:    q.after(),
	}
	req.Shard, req.Shards = q.shard()
	if q.err != nil {
		return q.err
	}
	if x.Method == http.MethodGet && acceptsStream(x.Header) {
		return s.streamEvents(x, req)
	}
	c := s.answerReservation(x)
	defer c.release()
	page, err := s.read(x.Context(), req, c)
	if err != nil {
		return err
	}

	const head = `{"events":[`
	tail := string(binarymode.AppendString([]byte(`],"cursor":`), page.Cursor)) + "}\n"
	commas := max(0, len(page.Events)-1)
	x.w.Header().Set("Content-Length", strconv.Itoa(len(head)+sizeOf(page)+commas+len(tail)))
	x.begin(http.StatusOK, "application/json")
	return writeBuffered(x, c, func(w *bufio.Writer) {
		_, _ = w.WriteString(head)
		for i, e := range page.Events {
			if i > 0 {
				_ = w.WriteByte(',')
			}
			_, _ = w.Write(e)
		}
		_, _ = w.WriteString(tail)
	})
}

// writeBuffered sends what write produces, and returns the first error in doing so.
func writeBuffered(x *exchange, c *reservation, write func(*bufio.Writer)) error {
	w := writers.Get().(*bufio.Writer)
	defer writers.Put(w)
	defer w.Reset(nil)
	w.Reset(reservedWriter{x, c})
	write(w)
	return w.Flush()
}

func acceptsStream(h http.Header) bool {
	for accepted := range strings.SplitSeq(strings.Join(h.Values("Accept"), ","), ",") {
		if binarymode.MediaType(accepted) == "text/event-stream" {
			return true
		}
	}
	return false
}

// streamEvents follows a stream as server-sent events, each with its cursor as its id.
func (s *server) streamEvents(x *exchange, req feed.Query) error {
	// A browser reconnects to the URL that it began with, so the header is newer than the query's cursor.
	if last := x.Header.Get("Last-Event-ID"); last != "" {
		req.Cursor, req.Consumer = last, ""
	}
	req.EachCursor = true
	c := s.answerReservation(x)
	err := s.follow(x.Context(), req, c, func(page feed.Page) error {
		if !x.begun {
			x.w.Header().Set("X-Accel-Buffering", "no")
			x.begin(http.StatusOK, "text/event-stream")
		}
		return writeBuffered(x, c, func(w *bufio.Writer) {
			for i, e := range page.Events {
				fmt.Fprintf(w, "id: %s\ndata: %s\n\n", page.Cursors[i], e)
			}
			if len(page.Events) == 0 {
				_, _ = w.WriteString(": keep-alive\n\n")
			}
		})
	})
	lapse := revoked(x.Context())
	if !x.begun || x.broken || x.Context().Err() != nil && lapse == nil {
		return err
	}
	reason, err := json.Marshal(s.describe(x, cmp.Or(lapse, err)))
	if err == nil {
		_, err = fmt.Fprintf(x, "event: error\ndata: %s\n\n", reason)
	}
	return err
}
