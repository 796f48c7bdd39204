package api

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"strconv"

	"replicator/internal/feed/await"
)

// answerList answers with one page of a list that takes `limit`, `after` and
// `timeout`. Like a reader of a feed, it holds no memory while it waits.
func (s *server) answerList(x *exchange, list func(ctx context.Context, limit int, after await.After) (any, error)) error {
	limit, after := x.query.limit(), x.query.after()
	if x.query.err != nil {
		return x.query.err
	}
	// Even without `after`, a list waits for a stream that is being computed.
	if err := s.waitIf(x.Context(), after.Cursor != "", func(ctx context.Context) error {
		_, err := list(ctx, 1, after)
		return err
	}); err != nil {
		return err
	}
	return s.answerBuilt(x, func() (any, error) { return list(x.Context(), limit, after) })
}

// answerOne answers with one thing that may be as large as a page, once the region has reached `after`.
func (s *server) answerOne(x *exchange, after await.After, settled bool, build func() (any, error)) error {
	if err := s.waitIf(x.Context(), after.Cursor != "", func(ctx context.Context) error {
		return s.region.Waiter.AwaitCursor(ctx, after, settled)
	}); err != nil {
		return err
	}
	return s.answerBuilt(x, build)
}

// answerBuilt builds an answer once there is memory for a page, so that many callers build theirs a few at a time.
func (s *server) answerBuilt(x *exchange, build func() (any, error)) error {
	c := s.answerReservation(x)
	defer c.release()
	if err := c.grow(x.Context(), pageAllowance); err != nil {
		return err
	}
	value, err := build()
	if err != nil {
		return err
	}
	return sendClaimed(x, c, value)
}

// answerEvents answers with a value that holds whole events, and so may be large.
func (s *server) answerEvents(x *exchange, value any) error {
	c := s.answerReservation(x)
	defer c.release()
	if err := c.grow(x.Context(), writeChunk); err != nil {
		return err
	}
	return sendClaimed(x, c, value)
}

func sendClaimed(x *exchange, c *reservation, value any) error {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false) // events come back as they were sent
	if err := encoder.Encode(value); err != nil {
		return err
	}
	c.resize(body.Len())
	x.w.Header().Set("Content-Length", strconv.Itoa(body.Len()))
	x.begin(http.StatusOK, "application/json")
	_, err := reservedWriter{x, c}.Write(body.Bytes())
	return err
}
