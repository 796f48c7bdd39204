package bridge

import (
	"context"
	"encoding/base64"
	"strconv"
	"strings"
	"time"

	"replicator/event"
	"replicator/internal/alarm"
	"replicator/internal/broker"
	"replicator/internal/derived"
	"replicator/internal/fold"
	"replicator/internal/jsonout"
)

// What a dead letter keeps of a message. Encoded, it all fits an event.
const (
	keptPayload    = 640 << 10
	keptKey        = 16 << 10
	keptProperties = 64 << 10 // as JSON
	keptText       = 2 << 10
)

// letter is the event that stands for a message that cannot be taken.
type letter struct {
	event.Event
	place, reason string
}

// letterFor gives the same event at each delivery of a message, while the reason is the same.
func (s *source) letterFor(d broker.Delivery, cause error) letter {
	l := letter{place: clip(d.Place), reason: clip(cause.Error())}
	data := jsonout.Object{}.Text("reason", l.reason).Text("stream", s.Stream).Text("broker", s.kind).Text("topic", s.Topic).Text("place", l.place)
	if !d.Time.IsZero() {
		data = data.Text("time", d.Time.UTC().Format(time.RFC3339Nano))
	}
	properties, whole := describeProperties(d.Properties)
	whole = whole && len(d.Key) <= keptKey && len(d.Payload) <= keptPayload
	data = data.Uint("size", uint64(len(d.Payload))).Raw("truncated", strconv.AppendBool(nil, !whole)).Raw("properties", properties)
	data = withBytes(withBytes(data, "key_base64", d.Key, keptKey), "payload_base64", d.Payload, keptPayload)
	l.Event = event.View(jsonout.Object{}.Text("specversion", "1.0").Text("id", derived.ID("letter", s.Stream, d.Identity).String()).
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

func describeProperties(properties []broker.Property) (array []byte, whole bool) {
	var kept [][]byte
	size := 0
	whole = true
	for _, p := range properties {
		name := clip(p.Name)
		item := withBytes(jsonout.Object{}.Text("name", name), "value_base64", p.Value, keptProperties).Close()
		fits := size+len(item) < keptProperties
		if whole = whole && fits && name == p.Name; fits {
			kept, size = append(kept, item), size+len(item)+1
		}
	}
	return jsonout.Array(kept, func(dst, item []byte) []byte { return append(dst, item...) }), whole
}

// bury stores dead letters. One that the rules of the dead_letter stream refuse goes to sys.rejected.
func (s *source) bury(ctx context.Context, letters []letter) error {
	if len(letters) == 0 {
		return nil
	}
	var events []event.Event
	report := fold.Letters{Stream: s.Stream}
	for _, l := range letters {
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
		to = derived.Rejected
		if err := s.insist(ctx, func() error {
			_, err := s.opts.Writer.RecordWithinShare(ctx, fold.LettersTopic, report.Encode())
			return err
		}); err != nil {
			return err
		}
	}
	last := letters[len(letters)-1]
	s.notice(alarm.DeadLetters, "%d messages could not be taken; the last is %s, and %s says why", s.dead.Add(uint64(len(letters))), last.place, to)
	return nil
}
