package mapping

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"time"

	"replicator/internal/base/codec"
	"replicator/internal/brokers"
	"replicator/internal/event"
	"replicator/internal/event/binarymode"
)

// An envelope is what a message has beyond its event. It is a stored format:
//
//	version, CRC-32C of the event's JSON before the envelope, form, flags,
//	key and time unless the flags give them, properties, the payload's patch
//
// Anyone may publish the attribute, and an application may copy it to an event of
// its own. One that is malformed, or whose checksum does not fit, means nothing.

// Attribute is the extension attribute that holds an envelope, in base64. It is an event's last.
const Attribute = "brokermessage"

const (
	envelopeVersion = 1
	opening         = `,"` + Attribute + `":"`
	// room is enough for the usual envelope.
	room = 192
	// structuredForm is the form of a payload that is the event itself.
	structuredForm binarymode.Form = 4
)

const (
	keyIsSubject = 1 << iota
	hasKey
	timeIsEvents
	hasTime
	hasPayload
)

// addEnvelope adds the envelope to an event that is in the form of asDelivered.
func addEnvelope(e event.Event, form binarymode.Form, m brokers.Message, scratch codec.Writer) (event.Event, error) {
	front, flags := e.Raw[:len(e.Raw)-1], flagsOf(e, m)
	w := codec.Writer(appendChecksum(append(scratch, envelopeVersion), front))
	w.Uint(uint64(form))
	w.Uint(flags)
	if flags&hasKey != 0 {
		w.Bytes(m.Key)
	}
	if flags&hasTime != 0 {
		w.Int(m.Time.Unix())
		w.Uint(uint64(m.Time.Nanosecond()))
	}
	w.Len(len(m.Properties))
	for _, p := range m.Properties {
		w.Text(p.Name)
		w.Bool(p.Value != nil)
		w.Bytes(p.Value)
	}
	switch form {
	case structuredForm:
		writePatch(&w, e.Raw, m.Payload)
	case binarymode.JSON:
		writePatch(&w, e.Data(), m.Payload)
	}
	// Appending moves no other field, so the view stays valid.
	e.Raw = append(base64.RawStdEncoding.AppendEncode(append(front, opening...), w), `"}`...)
	if len(e.Raw) > event.MaxSize {
		return event.Event{}, fmt.Errorf("with the message's key and properties, %w", event.ErrTooLarge)
	}
	return e, nil
}

func flagsOf(e event.Event, m brokers.Message) (flags uint64) {
	if len(m.Key) > 0 && bytes.Equal(m.Key, e.Subject()) {
		flags |= keyIsSubject
	} else if m.Key != nil {
		flags |= hasKey
	}
	if t, ok := e.Time(); ok && t.Equal(m.Time) {
		flags |= timeIsEvents
	} else if !m.Time.IsZero() {
		flags |= hasTime
	}
	if m.Payload != nil {
		flags |= hasPayload
	}
	return flags
}

// findEnvelope returns an event's JSON before its envelope, and the envelope from its form on.
func findEnvelope(raw []byte) (front []byte, r *codec.Reader, ok bool) {
	at := lastIndex(raw, opening)
	if at < 0 {
		return nil, nil, false
	}
	text, _, _ := bytes.Cut(raw[at+len(opening):], []byte(`"`))
	data, err := base64.RawStdEncoding.AppendDecode(nil, text)
	r = codec.NewReader(data)
	version := r.Uint()
	checksum := r.Raw(crc32.Size)
	front = raw[:at:at]
	return front, r, err == nil && version == envelopeVersion && bytes.Equal(checksum, appendChecksum(make([]byte, 0, crc32.Size), front))
}

// restore returns the message that an event was made of, if it was.
func restore(e event.Event) (m brokers.Message, ok bool) {
	front, r, ok := findEnvelope(e.Raw)
	if !ok {
		return m, false
	}
	form, flags := binarymode.Form(r.Uint()), r.Uint()
	if flags&keyIsSubject != 0 {
		m.Key = e.Subject()
	} else if flags&hasKey != 0 {
		m.Key = nonNil(r.Bytes())
	}
	if flags&timeIsEvents != 0 {
		m.Time, _ = e.Time()
	} else if flags&hasTime != 0 {
		m.Time = time.Unix(r.Int(), int64(r.Uint())).UTC()
	}
	for range r.Len() {
		name, set, value := r.Text(), r.Bool(), r.Bytes()
		value = nonNil(value)
		if !set {
			value = nil
		}
		m.Properties = append(m.Properties, brokers.Property{Name: name, Value: value})
	}
	var err error
	switch form {
	case binarymode.None:
	case structuredForm:
		m.Payload = readPatch(r, append(front, '}'))
	case binarymode.JSON:
		m.Payload = readPatch(r, e.Data())
	case binarymode.Text:
		var text string
		err = json.Unmarshal(e.Data(), &text)
		m.Payload = []byte(text)
	case binarymode.Bytes:
		m.Payload, err = base64.StdEncoding.AppendDecode(nil, bytes.Trim(e.Attribute("data_base64"), `"`))
	default:
		return m, false
	}
	if flags&hasPayload != 0 {
		m.Payload = nonNil(m.Payload)
	}
	if err != nil {
		return m, false
	}
	return m, r.Close() == nil
}

// nonNil turns nil into an empty slice.
func nonNil(b []byte) []byte {
	if b == nil {
		return []byte{}
	}
	return b
}
