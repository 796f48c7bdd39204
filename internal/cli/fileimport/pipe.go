package fileimport

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"

	"replicator/internal/event/rows"
)

// A pipe reads input that can be read only once, and may stay silent for ever.
type pipe struct {
	ctx    context.Context
	r      io.Reader
	buffer []byte
	idle   func() error // called before each wait
}

// Read gives up when the context ends. A read of standard input cannot be
// interrupted, so its goroutine then stays, with the buffer, until input comes.
func (p *pipe) Read(into []byte) (int, error) {
	if err := p.ctx.Err(); err != nil {
		return 0, err
	}
	if p.idle != nil {
		if err := p.idle(); err != nil {
			return 0, err
		}
	}
	var n int
	done := make(chan error, 1)
	buffer := p.buffer[:min(len(into), len(p.buffer))]
	go func() {
		var err error
		n, err = p.r.Read(buffer)
		done <- err
	}()
	select {
	case err := <-done:
		return copy(into, buffer[:n]), err
	case <-p.ctx.Done():
		return 0, p.ctx.Err()
	}
}

// startsWithEvent reads no further than the first line that is not blank, and
// reports whether that is a whole CloudEvent. It returns all of the input.
func startsWithEvent(r io.Reader) (io.Reader, bool, error) {
	in := bufio.NewReader(r)
	var head []byte
	for len(head) <= maxRecord {
		part, err := in.ReadSlice('\n')
		head = append(head, part...)
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, false, err
		}
		if err != nil || len(bytes.TrimFunc(part, rows.IsBlank)) > 0 {
			break
		}
	}
	line := bytes.TrimFunc(head, rows.IsBlank)
	return io.MultiReader(bytes.NewReader(head), in), json.Valid(line) && rows.IsCloudEvent(line), nil
}
