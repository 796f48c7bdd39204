// Package mapping turns a broker's messages into events, and events into messages.
// A message that went in comes out with the same key, properties, event time and
// payload, and with the tags that say it is ours. The package is pure.
package mapping

import (
	"bytes"
	"fmt"

	"replicator/internal/brokers"
	"replicator/internal/event"
	"replicator/internal/event/binarymode"
	"replicator/internal/event/rows"
)

const structuredType = "application/cloudevents+json"

// Options are the mapping options of `publish`. They apply to plain messages: a
// CloudEvent keeps the attributes that its producer gave it.
type Options = rows.Mapping

// Mapper makes the events of one source. It is not safe for concurrent use.
type Mapper struct {
	opts Options
	// columns is nil unless an option names a column.
	columns *rows.MessageMapper
	// common is the source and type of every plain message's event, as fields.
	common []byte
	// scratch holds what is needed only during one step of ToEvent, if that fits.
	scratch [1024]byte
}

// New checks the options. Its errors, and those of ToEvent, name them as the
// configuration file does.
func New(opts Options) (*Mapper, error) {
	columns, err := rows.NewMessageMapper(opts)
	if err != nil {
		return nil, err
	}
	opts = columns.Mapping()
	m := &Mapper{opts: opts, common: binarymode.AppendField(binarymode.AppendField(nil, "source", opts.Source), "type", opts.Type)}
	if opts.SubjectColumn != "" || opts.TimeColumn != "" || len(opts.IDColumns)+len(opts.Numbers)+len(opts.Null) > 0 {
		m.columns = columns
	}
	return m, nil
}

// ToEvent returns a valid event that shares no memory with the delivery. An error
// says what is wrong with the message, and wraps event.ErrTooLarge if it is the size.
func (m *Mapper) ToEvent(d brokers.Delivery) (event.Event, error) {
	if len(d.Payload) > event.MaxSize {
		return event.Event{}, event.ErrTooLarge
	}
	var (
		e    event.Event
		form binarymode.Form
		err  error
	)
	contentType, binary := readProperties(d.Properties)
	switch mediaType := binarymode.MediaType(contentType); {
	case mediaType == structuredType || mediaType == "application/cloudevents" || !binary && claimsToBeEvent(d.Payload):
		e, err = structured(d.Payload)
		form = structuredForm
	case binary:
		e, form, err = fromBinary(d.Message, contentType)
	default:
		e, form, err = m.plain(d, contentType)
	}
	if err != nil {
		return event.Event{}, err
	}
	return addEnvelope(e, form, d.Message, m.scratch[:0])
}

// ToMessage returns the message for an event as a feed delivers it. One that did not
// come from a broker is a structured CloudEvent, keyed by its subject. The message
// shares no memory with the event.
func ToMessage(delivered []byte) brokers.Message {
	e := event.View(bytes.Clone(delivered))
	m, ok := restore(e)
	if !ok {
		// It gets no event time: Kafka would count retention from it, and refuses one that is far ahead.
		m = brokers.Message{Key: e.Subject(), Payload: e.Raw, Properties: []brokers.Property{{Name: "content-type", Value: []byte(structuredType + "; charset=UTF-8")}}}
	}
	return Tag(m, e.ID(), e.Source(), originOf(e))
}

// originOf looks first where delivery puts the attribute, which avoids a scan of the data.
func originOf(e event.Event) []byte {
	const field = `,"originregion":"`
	if at := lastIndex(e.Raw, field); at >= 0 {
		// After a field of a nested object, more than one object ends.
		if rest := e.Raw[at+len(field):]; bytes.IndexByte(rest, '}') == len(rest)-1 {
			region, _, _ := bytes.Cut(rest, []byte(`"`))
			return region
		}
	}
	return bytes.Trim(e.Attribute("originregion"), `"`)
}

// lastIndex is bytes.LastIndex, but faster for a text whose first byte is rare.
func lastIndex(raw []byte, text string) int {
	for at := len(raw) - len(text); at >= 0; at-- {
		if raw[at] == text[0] && string(raw[at:at+len(text)]) == text {
			return at
		}
	}
	return -1
}

// finish closes and validates an event whose fields have been written.
func finish(fields []byte) (event.Event, error) {
	e, err := event.Parse(binarymode.Close(fields))
	if err != nil {
		return e, err
	}
	if bytes.IndexByte(e.Raw, '\n') >= 0 || bytes.IndexByte(e.Raw, '\r') >= 0 {
		return asDelivered(e), nil
	}
	e.Raw = fields[:len(e.Raw)] // keeps the spare capacity, for the envelope
	return e, nil
}

func notAnEvent(form string, err error) error {
	return fmt.Errorf("the message is a CloudEvent in %s form, but not a valid one: %w", form, err)
}
