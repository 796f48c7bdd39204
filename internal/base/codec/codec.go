// Package codec writes and reads the compact binary fields that stored records
// are made of. Reading never panics, and never allocates more than a multiple
// of its input.
package codec

import (
	"encoding/binary"
	"errors"
	"slices"
)

// Writer is a record being built.
type Writer []byte

// Uint appends a variable-length number.
func (w *Writer) Uint(v uint64) { *w = binary.AppendUvarint(*w, v) }

// Int appends a variable-length signed number.
func (w *Writer) Int(v int64) { *w = binary.AppendVarint(*w, v) }

// Len appends a count, for Reader.Len.
func (w *Writer) Len(n int) { w.Uint(uint64(n)) }

// Bool appends one byte.
func (w *Writer) Bool(v bool) {
	if v {
		w.Uint(1)
	} else {
		w.Uint(0)
	}
}

// Fixed appends eight bytes that sort as the number does.
func (w *Writer) Fixed(v uint64) { *w = binary.BigEndian.AppendUint64(*w, v) }

// Raw appends bytes as they are.
func (w *Writer) Raw(b []byte) { *w = append(*w, b...) }

// Bytes appends bytes after their length.
func (w *Writer) Bytes(b []byte) {
	w.Len(len(b))
	w.Raw(b)
}

// Text appends a string after its length.
func (w *Writer) Text(s string) {
	w.Len(len(s))
	*w = append(*w, s...)
}

// Texts appends strings after their count.
func (w *Writer) Texts(texts []string) {
	w.Len(len(texts))
	for _, text := range texts {
		w.Text(text)
	}
}

// ErrMalformed reports a record that a Writer cannot have made.
var ErrMalformed = errors.New("malformed record")

// Reader reads what a Writer wrote. After a failure every method returns a
// zero value, and Close reports it.
type Reader struct {
	rest   []byte
	failed bool
}

// NewReader reads b. Byte slices that it returns are parts of b.
func NewReader(b []byte) *Reader { return &Reader{rest: b} }

// Fail flags the record as malformed.
func (r *Reader) Fail() { r.rest, r.failed = nil, true }

// More reports whether anything is left to read.
func (r *Reader) More() bool { return len(r.rest) > 0 }

// Close reports whether the record was read whole and without failure.
func (r *Reader) Close() error {
	if r.failed || r.More() {
		return ErrMalformed
	}
	return nil
}

// Uint reads a variable-length number.
func (r *Reader) Uint() uint64 {
	v, n := binary.Uvarint(r.rest)
	if n <= 0 {
		r.Fail()
		return 0
	}
	r.rest = r.rest[n:]
	return v
}

// Int reads a variable-length signed number.
func (r *Reader) Int() int64 {
	v := r.Uint()
	return int64(v>>1) ^ -int64(v&1)
}

// Len reads a count of items that each take at least one byte.
func (r *Reader) Len() int {
	n := r.Uint()
	if n > uint64(len(r.rest)) {
		r.Fail()
		return 0
	}
	return int(n)
}

// Bool reads one byte.
func (r *Reader) Bool() bool { return r.Uint() != 0 }

// Fixed reads eight bytes.
func (r *Reader) Fixed() uint64 {
	if b := r.Raw(8); b != nil {
		return binary.BigEndian.Uint64(b)
	}
	return 0
}

// Raw reads n bytes.
func (r *Reader) Raw(n int) []byte {
	if n < 0 || n > len(r.rest) {
		r.Fail()
		return nil
	}
	b := r.rest[:n:n]
	r.rest = r.rest[n:]
	return b
}

// Rest reads all that is left.
func (r *Reader) Rest() []byte { return r.Raw(len(r.rest)) }

// Bytes reads bytes after their length.
func (r *Reader) Bytes() []byte { return r.Raw(r.Len()) }

// Text reads a string.
func (r *Reader) Text() string { return string(r.Bytes()) }

// Texts reads a list of strings, which is nil if it is empty.
func (r *Reader) Texts() (texts []string) {
	for range r.Len() {
		texts = append(texts, r.Text())
	}
	return slices.Clip(texts)
}

// Name reads a string that recurs, such as a region's, without a new copy each time.
func (r *Reader) Name() string { return intern(r.Bytes()) }
