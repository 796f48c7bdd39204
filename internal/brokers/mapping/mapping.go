// Package mapping turns a broker's messages into events, and events into messages.
// A message that went in comes out with the same key, properties, event time and
// payload, and with the marks that say it is ours. The package is pure.
package mapping

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"replicator/internal/brokers"
	"replicator/internal/cli/fileimport"
	"replicator/internal/event"
	"replicator/internal/event/binarymode"
)

// The type and source of a plain message's event, unless Options give others.
const (
	DefaultType   = "message"
	DefaultSource = "replicator/broker"
)

const structuredType = "application/cloudevents+json"

// Options are the mapping options of `publish`. They apply to plain messages: a
// CloudEvent keeps the attributes that its producer gave it.
type Options = fileimport.Mapping

// Mapper makes the events of one source. It is not safe for concurrent use.
type Mapper struct {
	opts Options
	// rows is nil unless an option names a column.
	rows *fileimport.Mapper
	// common is the source and type of every plain message's event, as members.
	common []byte
	// scratch holds what is needed only during one step of ToEvent, if that fits.
	scratch [1024]byte
}

// New checks the options. Its errors, and those of ToEvent, name them as the
// configuration file does.
func New(opts Options) (*Mapper, error) {
	opts.Type, opts.Source = cmp.Or(opts.Type, DefaultType), cmp.Or(opts.Source, DefaultSource)
	rows, err := fileimport.NewMapper(opts)
	if err != nil {
		return nil, inSettings(err)
	}
	m := &Mapper{opts: opts, common: binarymode.AppendMember(binarymode.AppendMember(nil, "source", opts.Source), "type", opts.Type)}
	// Otherwise a bad type, source or subject would send every message to the dead letters.
	if _, err := m.ToEvent(brokers.Delivery{Identity: "probe"}); err != nil {
		return nil, err
	}
	if opts.SubjectColumn != "" || opts.TimeColumn != "" || len(opts.IDColumns)+len(opts.Numbers)+len(opts.Null) > 0 {
		m.rows = rows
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
		form = whole
	case binary:
		e, form, err = fromBinary(d.Message, contentType)
	default:
		e, form, err = m.plain(d, contentType)
	}
	if err != nil {
		return event.Event{}, err
	}
	return enclose(e, form, d.Message, m.scratch[:0])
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
	return Mark(m, e.ID(), e.Source(), originOf(e))
}

// originOf looks first where delivery puts the attribute, which spares a walk over the data.
func originOf(e event.Event) []byte {
	const member = `,"originregion":"`
	if at := lastIndex(e.Raw, member); at >= 0 {
		// After a member of a nested object, more than one object ends.
		if rest := e.Raw[at+len(member):]; bytes.IndexByte(rest, '}') == len(rest)-1 {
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

var flagNames = strings.NewReplacer(
	"--subject-column", "subject_column", "--time-column", "time_column", "--id-column", "id_column", "--time-format", "time_format",
	"--repeated-hour", "repeated_hour", "--subject", "subject", "--zone", "zone", "--numbers", "numbers", "--decimal", "decimal",
	"--null", "null", "--text", "text", ", or leave the row out with --skip-lines", "", "line 0: ", "", " (line 0)", "",
)

// inSettings rewords an error about the flags of `publish`.
func inSettings(err error) error {
	if errors.Is(err, event.ErrTooLarge) {
		return err
	}
	return errors.New(flagNames.Replace(err.Error()))
}

// finish closes and validates an event whose members have been written.
func finish(members []byte) (event.Event, error) {
	e, err := event.Parse(binarymode.Close(members))
	if err != nil {
		return e, err
	}
	if bytes.IndexByte(e.Raw, '\n') >= 0 || bytes.IndexByte(e.Raw, '\r') >= 0 {
		return asDelivered(e), nil
	}
	e.Raw = members[:len(e.Raw)] // with the room behind it
	return e, nil
}

func notAnEvent(form string, err error) error {
	return fmt.Errorf("the message is a CloudEvent in %s form, but not a valid one: %w", form, err)
}
