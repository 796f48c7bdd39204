package api

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"strconv"
	"time"
)

// writeChunk is how much of an answer a client must take within readTimeout.
const writeChunk = 64 << 10

// exchange is one HTTP request and its answer.
type exchange struct {
	*http.Request
	w     http.ResponseWriter
	conn  *http.ResponseController
	query *query
	// unread is set while some of the request's body may still be on its way.
	unread bool
	// begun is set once the status is sent, and broken once a write has failed.
	begun, broken bool
}

func (x *exchange) begin(status int, contentType string) {
	x.w.Header().Set("Content-Type", contentType)
	x.w.WriteHeader(status)
	x.begun = true
}

// answer sends a small value with status 200.
func (x *exchange) answer(value any) error {
	return x.sendJSON(http.StatusOK, "application/json", value)
}

func (x *exchange) sendJSON(status int, contentType string, value any) error {
	var body bytes.Buffer
	if err := json.NewEncoder(&body).Encode(value); err != nil {
		return err
	}
	x.w.Header().Set("Content-Length", strconv.Itoa(body.Len()))
	x.begin(status, contentType)
	_, err := x.Write(body.Bytes())
	return err
}

// Write sends part of the answer, and gives up on a client that does not read it.
func (x *exchange) Write(p []byte) (n int, err error) {
	_ = x.conn.SetWriteDeadline(time.Now().Add(readTimeout))
	n, err = x.w.Write(p)
	x.broken = x.broken || err != nil
	return n, err
}

// answerReservation returns an empty reservation for an answer that a reservedWriter will send.
func (s *server) answerReservation(x *exchange) *reservation {
	return &reservation{budget: s.answers, interrupt: func() { _ = x.conn.SetWriteDeadline(time.Now()) }}
}

// reservedWriter sends a large answer, whose memory others may be waiting for.
type reservedWriter struct {
	x     *exchange
	claim *reservation
}

func (w reservedWriter) Write(p []byte) (sent int, err error) {
	for sent < len(p) && err == nil {
		evicted := w.claim.await(time.Now(), func() {
			var n int
			n, err = w.x.Write(p[sent:min(len(p), sent+writeChunk)])
			if err == nil {
				err = w.x.conn.Flush()
			}
			sent += n
		})
		if evicted {
			err = os.ErrDeadlineExceeded
		}
	}
	w.x.broken = w.x.broken || err != nil
	return sent, err
}
