package bridge

import (
	"context"
	"encoding/base64"
	"strconv"
	"strings"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/base/jsonout"
	"replicator/internal/brokers"
	"replicator/internal/event"
	"replicator/internal/fold/control"
	"replicator/internal/fold/derived"
)

// What one part of a dead letter keeps of a message. Encoded, it all fits an event.
const (
	keptPayload    = 640 << 10
	keptKey        = 16 << 10
	keptProperties = 64 << 10 // as JSON
	keptText       = 2 << 10
)

// deadLetter is an event that stands for a message that cannot be taken, or for a part of a long one.
type deadLetter struct {
	event.Event
	place, reason string
	first         bool
}

// deadLettersFor gives the same events at each delivery of a message, while the reason is the same.
func (s *source) deadLettersFor(d brokers.Delivery, cause error) []deadLetter {
	letters := make([]deadLetter, max(1, (len(d.Payload)+keptPayload-1)/keptPayload))
	for i := range letters {
		letters[i] = s.deadLetterFor(d, cause, i+1, len(letters))
	}
	return letters
}

func (s *source) deadLetterFor(d brokers.Delivery, cause error, part, parts int) deadLetter {
	l := deadLetter{place: clip(d.Place), reason: clip(cause.Error()), first: part == 1}
	data := jsonout.Object{}.Text("reason", l.reason).Text("stream", s.Stream).Text("broker", s.kind).Text("topic", s.Topic).Text("place", l.place)
	if !d.Time.IsZero() {
		data = data.Text("time", d.Time.UTC().Format(time.RFC3339Nano))
	}
	properties, whole := describeProperties(d.Properties)
	whole = whole && len(d.Key) <= keptKey
	id := derived.ID("letter", s.Stream, d.Identity).String()
	data = data.Text("message", id).Uint("part", uint64(part)).Uint("parts", uint64(parts))
	data = data.Uint("size", uint64(len(d.Payload))).Raw("truncated", strconv.AppendBool(nil, !whole)).Raw("properties", properties)
	data = withBytes(withBytes(data, "key_base64", d.Key, keptKey), "payload_base64", d.Payload[(part-1)*keptPayload:], keptPayload)
	if part > 1 {
		id += "." + strconv.Itoa(part)
	}
	l.Event = event.View(jsonout.Object{}.Text("specversion", "1.0").Text("id", id).
		Text("source", "replicator").Text("type", "message.rejected").Text("subject", s.Topic).Raw("data", data.Close()).Close())
	return l
}

func clip(text string) string { return strings.ToValidUTF8(text[:min(len(text), keptText)], "\ufffd") }

func withBytes(o jsonout.Object, name string, value []byte, limit int) jsonout.Object {
	if value == nil {
		return o
	}
	return o.Text(name, base64.StdEncoding.EncodeToString(value[:min(len(value), limit)]))
}

func describeProperties(properties []brokers.Property) (array []byte, whole bool) {
	var kept [][]byte
	size := 0
	whole = true
	for _, p := range properties {
		name := clip(p.Name)
		item := withBytes(jsonout.Object{}.Text("name", name), "value_base64", p.Value, keptProperties).Close()
		fits := size+len(item) < keptProperties
		whole = whole && fits && name == p.Name
		if fits {
			kept, size = append(kept, item), size+len(item)+1
		}
	}
	return jsonout.Array(kept, func(dst, item []byte) []byte { return append(dst, item...) }), whole
}

// storeDeadLetters stores dead letters, one request's worth at a time.
func (s *source) storeDeadLetters(ctx context.Context, letters []deadLetter) error {
	for len(letters) > 0 {
		n := 0
		for size := 0; n < len(letters) && size < requestBytes; n++ {
			size += len(letters[n].Raw)
		}
		if err := s.storeDeadLetterRequest(ctx, letters[:n]); err != nil {
			return err
		}
		letters = letters[n:]
	}
	return nil
}

// storeDeadLetterRequest publishes to the dead_letter stream. If there is none, or its
// rules refuse a dead letter, that goes to sys.rejected.
func (s *source) storeDeadLetterRequest(ctx context.Context, letters []deadLetter) error {
	var events []event.Event
	var messages uint64
	report := control.DeadLetters{Stream: s.Stream}
	for _, l := range letters {
		if l.first {
			messages++
		}
		if s.DeadLetter != "" && s.opts.Check(s.DeadLetter, l.Event) == nil {
			events = append(events, l.Event)
		} else {
			report.Events, report.Reasons = append(report.Events, l.Raw), append(report.Reasons, l.place+": "+l.reason)
		}
	}
	if _, err := s.publish(ctx, s.DeadLetter, events); err != nil {
		return err
	}
	to := s.DeadLetter
	if len(report.Events) > 0 {
		to = event.RejectedStream
		if err := s.retryWrite(ctx, func() error {
			_, err := s.opts.Writer.RecordWithinShare(ctx, control.DeadLettersTopic, report.Encode())
			return err
		}); err != nil {
			return err
		}
	}
	last := letters[len(letters)-1]
	s.raiseNotice(alarm.DeadLetters, "%d messages could not be taken; the last is %s, and %s says why", s.dead.Add(messages), last.place, to)
	return nil
}
