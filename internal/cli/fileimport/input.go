package fileimport

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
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
	if e := encodingOfBOM(head); e != nil {
		f.encoding = e // even against --encoding
	} else if f.encoding == nil {
		f.encoding = utf16WithoutBOM(head)
	}
	if bytes.HasPrefix(head, []byte(utf8BOM)) {
		_, _ = in.Discard(len(utf8BOM))
	}
	return decode(in, f.encoding), nil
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
