package mapping

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/google/uuid"

	"replicator/internal/brokers"
	"replicator/internal/event"
	"replicator/internal/event/binarymode"
	"replicator/internal/event/rows"
)

// idSpace is the namespace of derived ids. If it changed, a message that is
// delivered again after an upgrade would count twice.
var idSpace = uuid.MustParse("b7d0c1e4-52a9-4f36-8d17-6e3a90f4c25b")

// appendID appends the text of uuid.NewSHA1(idSpace, identity), without its allocations.
func (m *Mapper) appendID(dst []byte, identity string) []byte {
	sum := sha1.Sum(append(append(m.scratch[:0], idSpace[:]...), identity...))
	sum[6], sum[8] = sum[6]&0x0f|0x50, sum[8]&0x3f|0x80 // version and variant
	for _, group := range [...][]byte{sum[:4], sum[4:6], sum[6:8], sum[8:10]} {
		dst = append(hex.AppendEncode(dst, group), '-')
	}
	return hex.AppendEncode(dst, sum[10:16])
}

// plain makes the event of a message that is no CloudEvent.
func (m *Mapper) plain(d brokers.Delivery, contentType string) (event.Event, binarymode.Form, error) {
	if d.Identity == "" {
		return event.Event{}, 0, errors.New("the broker gave the message no identity, so it cannot be told from others")
	}
	id, subject, body := m.appendID(make([]byte, 0, 36), d.Identity), []byte(m.opts.Subject), d.Payload
	at, timed := timeOf(d)
	// A tombstone has no columns.
	if m.columns != nil && len(body) > 0 {
		row, err := m.readRow(body, string(id))
		if err != nil {
			return event.Event{}, 0, err
		}
		id, subject, body, contentType = row.ID(), row.Subject(), row.Data(), "application/json"
		if t, ok := row.Instant(); ok {
			at, timed = t, true
		}
	}
	if len(subject) == 0 {
		subject = subjectOf(d.Key)
	}
	raw := append(make([]byte, 0, len(body)+2*room), `{"specversion":"1.0",`...)
	raw = append(binarymode.AppendField(raw, "id", id), m.common...)
	if len(subject) > 0 {
		raw = binarymode.AppendField(raw, "subject", subject)
	}
	if timed {
		raw = append(at.UTC().AppendFormat(append(raw, `"time":"`...), time.RFC3339Nano), `",`...)
	}
	return withAnyData(raw, contentType, body)
}

// withAnyData takes a body for what its content type says, or else for JSON, text or bytes.
func withAnyData(raw []byte, contentType string, body []byte) (event.Event, binarymode.Form, error) {
	if contentType != "" {
		if e, form, err := withData(raw, contentType, body); err == nil {
			return e, form, nil
		}
	}
	// The usual case, in one pass: a body that is the whole of the parsed data cannot have added attributes.
	if text := binarymode.Trim(body); len(text) > 0 && text[0] == '{' {
		if e, err := finish(append(append(append(raw, `"data":`...), text...), ',')); err == nil && bytes.Equal(e.Data(), text) {
			return e, binarymode.JSON, nil
		}
	}
	if e, form, err := withData(raw, "", body); len(body) == 0 || err == nil && form != binarymode.Bytes {
		return e, form, err
	}
	if utf8.Valid(body) && !bytes.ContainsFunc(body, func(r rune) bool { return r < ' ' && !unicode.IsSpace(r) }) {
		return withData(raw, "text/plain", body)
	}
	return withData(raw, "application/octet-stream", body)
}

func (m *Mapper) readRow(payload []byte, id string) (event.Event, error) {
	row, err := rows.ParseRow(binarymode.Trim(payload))
	if err != nil {
		return event.Event{}, fmt.Errorf("the source names columns, so the payload must be a JSON object: %w", err)
	}
	raw, err := m.columns.Event(row, id)
	if err != nil {
		return event.Event{}, err
	}
	return event.View(raw), nil
}

func timeOf(d brokers.Delivery) (time.Time, bool) {
	if inCalendar(d.Time) {
		return d.Time, true
	}
	return d.Stored, inCalendar(d.Stored)
}

func inCalendar(t time.Time) bool { return t.After(time.Time{}) && t.UTC().Year() <= 9999 }

// subjectOf returns a key as it is if a subject may be that, and otherwise a text that stands for it.
func subjectOf(key []byte) []byte {
	const encoded = "base64:"
	forbidden := func(r rune) bool {
		return unicode.IsControl(r) || r >= 0xfdd0 && unicode.Is(unicode.Noncharacter_Code_Point, r)
	}
	switch {
	case len(key) <= event.MaxIDSize && utf8.Valid(key) && !bytes.ContainsFunc(key, forbidden):
		return key
	case len(encoded)+base64.StdEncoding.EncodedLen(len(key)) <= event.MaxIDSize:
		return base64.StdEncoding.AppendEncode([]byte(encoded), key)
	}
	return fmt.Appendf(nil, "sha256:%x", sha256.Sum256(key))
}
