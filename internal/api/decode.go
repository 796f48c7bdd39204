package api

import (
	"bytes"
	"errors"
	"fmt"

	"replicator/internal/base/problem"
	"replicator/internal/event"
)

const jsonSpace = " \t\r\n"

var byteOrderMark = []byte("\ufeff")

// badEvent is the error for one event of a request.
type badEvent struct {
	cause error
	index int
	// line is where the event starts in the body, or 0 if there are no lines.
	line int
}

func (b badEvent) Error() string {
	place := fmt.Sprintf("event %d (index %d)", b.index+1, b.index)
	if b.line > 0 {
		place += fmt.Sprintf(", line %d", b.line)
	}
	return fmt.Sprintf("%s: %v. Nothing was stored", place, b.cause)
}

func rejectEvent(cause error, index, line int) error {
	kind := problem.Invalid
	if errors.Is(cause, event.ErrTooLarge) {
		kind = problem.TooLarge
	}
	return problem.New(kind, "%w", badEvent{cause, index, line})
}

// rejectAt refuses the event with which rest, a tail of body, begins.
func rejectAt(cause error, index int, body, rest []byte) error {
	before := body[:len(body)-len(trimSpace(rest))]
	return rejectEvent(cause, index, 1+bytes.Count(before, []byte("\n")))
}

func trimSpace(b []byte) []byte {
	if len(b) > 0 && b[0] > ' ' {
		return b
	}
	return bytes.TrimLeft(b, jsonSpace)
}

// A decoder appends the events of a body, as views into it.
type decoder func(events []event.Event, body []byte) ([]event.Event, error)

// fromText makes a decoder take text as editors and shells save it.
func fromText(decode decoder) decoder {
	return func(events []event.Event, body []byte) ([]event.Event, error) {
		switch string(body[:min(2, len(body))]) {
		case "\xff\xfe", "\xfe\xff":
			return events, problem.New(problem.Invalid, "the body is in UTF-16; save it as UTF-8")
		case "\x1f\x8b":
			return events, problem.New(problem.Invalid, "the body is compressed; send it with Content-Encoding: gzip")
		}
		return decode(events, bytes.TrimPrefix(body, byteOrderMark))
	}
}

func decodeOne(events []event.Event, body []byte) ([]event.Event, error) {
	if bytes.HasPrefix(trimSpace(body), []byte("[")) {
		return events, problem.New(problem.Invalid, "the body is an array, but its Content-Type announces one event; use application/cloudevents-batch+json")
	}
	e, err := event.Parse(body)
	if err != nil {
		return events, rejectAt(err, 0, body, body)
	}
	return append(events, e), nil
}

func decodeArray(events []event.Event, body []byte) ([]event.Event, error) {
	rest, ok := bytes.CutPrefix(trimSpace(body), []byte("["))
	if !ok {
		return events, problem.New(problem.Invalid, "a batch must be a JSON array; send one event as application/cloudevents+json, or one a line as application/x-ndjson")
	}
	for more := !bytes.HasPrefix(trimSpace(rest), []byte("]")); more; {
		e, after, err := event.ParsePrefix(rest)
		if err != nil {
			return events, rejectAt(err, len(events), body, rest)
		}
		events = append(events, e)
		rest, more = bytes.CutPrefix(trimSpace(after), []byte(","))
	}
	rest, ok = bytes.CutPrefix(trimSpace(rest), []byte("]"))
	if !ok {
		return events, rejectAt(errors.New("expected ',' or ']' before it; the array is malformed or cut short"), len(events), body, rest)
	}
	if len(trimSpace(rest)) > 0 {
		return events, rejectAt(errors.New("there is more text after the array; send one array"), len(events), body, rest)
	}
	return events, nil
}

// decodeLines reads events that follow one another. It does not insist on one a
// line, since jq spreads an event over several and `curl -d` joins them all.
func decodeLines(events []event.Event, body []byte) ([]event.Event, error) {
	for rest := trimSpace(body); len(rest) > 0; {
		e, after, err := event.ParsePrefix(rest)
		if err != nil {
			return events, rejectAt(err, len(events), body, rest)
		}
		events, rest = append(events, e), trimSpace(after)
	}
	return events, nil
}

// decodeAny reads a body whose Content-Type does not say how it is laid out.
func decodeAny(events []event.Event, body []byte) ([]event.Event, error) {
	switch rest := trimSpace(body); {
	case len(rest) == 0:
		return events, problem.New(problem.Invalid, "the body is empty; send a CloudEvent in JSON, or an array of them")
	case rest[0] == '[':
		return decodeArray(events, body)
	}
	return decodeLines(events, body)
}
