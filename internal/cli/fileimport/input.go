package fileimport

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// A gzip may expand to expansionFree bytes, and beyond that by maxExpansion times.
const (
	expansionFree = 64 << 20
	maxExpansion  = 500
)

// unpack returns the file's bytes from the start, out of their gzip if they
// have one. The size is fixed when the file is added, so every pass sees the
// same rows even of a file that is still growing.
func (f *file) unpack(ctx context.Context, progress func(done int64)) (*bufio.Reader, error) {
	stored := &meter{ctx: ctx, r: io.NewSectionReader(f.content, 0, f.size), check: func(done int64) error {
		progress(done)
		return nil
	}}
	in := bufio.NewReaderSize(stored, 64<<10)
	if magic, _ := in.Peek(2); string(magic) != "\x1f\x8b" {
		return in, nil
	}
	unzipped, err := gzip.NewReader(in)
	if err != nil {
		return nil, damaged(err)
	}
	return bufio.NewReaderSize(&meter{ctx: ctx, r: gzipErrors{unzipped}, check: func(done int64) error {
		if done > expansionFree && done > stored.done*maxExpansion {
			return fmt.Errorf("the gzip expands more than %d times; if that is right, unpack it first", maxExpansion)
		}
		return nil
	}}, 64<<10), nil
}

// open returns the file's text from the start.
func (f *file) open(ctx context.Context, progress func(done int64)) (*text, error) {
	in, err := f.unpack(ctx, progress)
	if err != nil {
		return nil, err
	}
	head, err := in.Peek(512)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if err := notText(head); err != nil {
		return nil, err
	}
	if marked, length := markedEncoding(head); length > 0 || f.encoding == nil {
		f.encoding = marked
		_, _ = in.Discard(length)
	}
	return decode(in, f.encoding), nil
}

func decode(r io.Reader, e encoding.Encoding) *text {
	if e == nil || e == unicode.UTF8 {
		return newText(r)
	}
	t := newText(e.NewDecoder().Reader(r))
	t.decoded = true
	return t
}

// A meter counts the bytes read, and ends the reading with its context.
type meter struct {
	ctx   context.Context
	r     io.Reader
	done  int64
	check func(done int64) error
}

func (m *meter) Read(p []byte) (int, error) {
	if err := errors.Join(m.ctx.Err(), m.check(m.done)); err != nil {
		return 0, err
	}
	n, err := m.r.Read(p)
	m.done += int64(n)
	return n, err
}

type gzipErrors struct{ r io.Reader }

func (g gzipErrors) Read(p []byte) (int, error) {
	n, err := g.r.Read(p)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, context.Canceled) {
		err = damaged(err)
	}
	return n, err
}

func damaged(err error) error {
	return fmt.Errorf("the gzip is damaged or cut short (%w); get the file again", err)
}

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
		if err != nil || len(bytes.TrimFunc(part, isBlank)) > 0 {
			break
		}
	}
	line := bytes.TrimFunc(head, isBlank)
	return io.MultiReader(bytes.NewReader(head), in), json.Valid(line) && IsCloudEvent(line), nil
}
