package api

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math/bits"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"

	"replicator/internal/base/problem"
)

// A buffer starts small and grows as it fills, so that a client gets memory for
// what it has sent and not for what it has announced.
const (
	firstBuffer  = 16 << 10
	bufferGrowth = 8
)

// buffers[n] holds buffers of 1<<n bytes.
var buffers [bits.UintSize]sync.Pool

var (
	errStalled = refuse(http.StatusRequestTimeout, "the request's body stopped arriving, or came too slowly; nothing was stored, so send it again")
	errTooLong = errors.New("too long")
)

// body is a request's content, in pooled memory that a reservation accounts for.
type body struct {
	bytes  []byte
	buffer *[]byte
	claim  reservation
}

func (b *body) release() {
	b.recycle()
	b.bytes, b.buffer = nil, nil
	b.claim.release()
}

func (b *body) recycle() {
	if b.buffer != nil {
		buffers[bits.Len(uint(cap(*b.buffer)-1))].Put(b.buffer)
	}
}

// readBody returns the request's content, decompressed. The caller releases it.
// If it is over limit before or after that, the error is tooLarge.
func (s *server) readBody(x *exchange, limit int, tooLarge error, lasting bool) (*body, error) {
	if x.ContentLength > int64(limit) {
		return nil, tooLarge
	}
	b := &body{claim: reservation{budget: s.bodies, lasting: lasting, interrupt: func() { _ = x.conn.SetReadDeadline(time.Now()) }}}
	wire := &pacedReader{x: x, claim: &b.claim, left: limit}
	var err error
	switch encoding := strings.ToLower(strings.Join(x.Header.Values("Content-Encoding"), ",")); encoding {
	case "", "identity":
		if x.ContentLength >= 0 {
			limit = int(x.ContentLength)
		}
		err = b.fill(x.Context(), wire, limit)
	case "gzip", "x-gzip":
		var unzipped *gzip.Reader
		unzipped, err = gzip.NewReader(wire)
		if err == nil {
			err = b.fill(x.Context(), unzipped, limit)
		}
	default:
		return nil, problem.New(problem.Unsupported, "Content-Encoding %.80q is not supported; use gzip, or none", encoding)
	}
	if err == nil {
		return b, nil
	}
	b.release()
	switch {
	case errors.Is(err, errTooLong):
		return nil, tooLarge
	case errors.Is(err, errStalled), errors.Is(err, errNoMemory):
		return nil, err
	case x.Context().Err() != nil || wire.err != nil && !errors.Is(wire.err, io.EOF):
		return nil, problem.New(problem.Invalid, "the request's body broke off: %v; nothing was stored, so send it again", err)
	}
	return nil, problem.New(problem.Invalid, "the body is not a whole gzip stream: %v; compress it again, or leave out Content-Encoding", err)
}

func (b *body) fill(ctx context.Context, r io.Reader, limit int) error {
	for {
		var (
			n   int
			err error
		)
		if room := min(cap(b.bytes), limit); len(b.bytes) < room {
			n, err = r.Read(b.bytes[len(b.bytes):room])
			b.bytes = b.bytes[:len(b.bytes)+n]
		} else {
			// Ask for more memory only when there is more to put in it.
			var next [1]byte
			n, err = r.Read(next[:])
			if n > 0 {
				if len(b.bytes) == limit {
					return errTooLong
				}
				if err := b.enlarge(ctx, min(limit, max(firstBuffer, bufferGrowth*room))); err != nil {
					return err
				}
				b.bytes = append(b.bytes, next[0])
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func (b *body) enlarge(ctx context.Context, size int) error {
	class := bits.Len(uint(size - 1))
	if err := b.claim.grow(ctx, 1<<class); err != nil {
		return err
	}
	buffer, _ := buffers[class].Get().(*[]byte)
	if buffer == nil {
		buffer = new(make([]byte, 0, 1<<class))
	}
	b.bytes = append(*buffer, b.bytes...)
	b.recycle()
	b.buffer = buffer
	return nil
}

// pacedReader reads a body from a client that must keep it coming. Time spent
// waiting for the client adds to its debt, and bytes pay it off. It cannot
// build up credit, so a quick start does not buy a long stall.
type pacedReader struct {
	x     *exchange
	claim *reservation
	left  int
	debt  time.Duration
	// err ends all reads. A deadline set after the body's end would hit the
	// read with which net/http watches the connection, and cancel the request.
	err error
}

func (r *pacedReader) Read(p []byte) (n int, _ error) {
	if r.err != nil || !r.x.unread {
		return 0, cmp.Or(r.err, io.EOF)
	}
	since := time.Now().Add(-r.debt)
	_ = r.x.conn.SetReadDeadline(since.Add(sendTimeout))
	evicted := r.claim.await(since, func() { n, r.err = r.x.Body.Read(p) })
	r.debt = max(0, time.Since(since)-time.Duration(n)*time.Second/minSendRate)
	r.left -= n
	switch {
	case evicted, errors.Is(r.err, os.ErrDeadlineExceeded):
		r.err = errStalled
	case r.left < 0:
		r.err = errTooLong
	case errors.Is(r.err, io.EOF):
		r.x.unread = false
	}
	return n, r.err
}
