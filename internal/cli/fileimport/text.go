package fileimport

import (
	"bufio"
	"io"
	"unicode/utf8"

	"replicator/internal/event/rows"
)

// A text reads characters and counts lines. CRLF and CR both come as LF.
type text struct {
	in      *bufio.Reader
	line    int // of the next character
	afterCR bool
	decoded bool // by a decoder, which writes U+FFFD for bytes that it cannot read
}

// sampleSize is how much of a file's start is searched for its separator and header.
const sampleSize = 1 << 20

func newText(r io.Reader) *text { return &text{in: bufio.NewReaderSize(r, sampleSize), line: 1} }

func (t *text) next() (rune, error) {
	for {
		r, size, err := t.in.ReadRune()
		if err != nil {
			return 0, err
		}
		if r == utf8.RuneError && (size == 1 || t.decoded) {
			return 0, &rows.LineError{Line: t.line, Err: errEncoding}
		}
		afterCR := t.afterCR
		t.afterCR = r == '\r'
		if r == '\n' && afterCR {
			continue
		}
		if r == '\r' || r == '\n' {
			t.line++
			return '\n', nil
		}
		return r, nil
	}
}

func (t *text) skipLine() error {
	for {
		if r, err := t.next(); err != nil || r == '\n' {
			return err
		}
	}
}
