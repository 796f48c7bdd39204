package rows

import (
	"cmp"
	"errors"
	"strings"

	"github.com/google/uuid"

	"replicator/internal/event"
	"replicator/internal/event/binarymode"
)

// The type and source of a message's event, unless the mapping gives others.
const (
	DefaultMessageType   = "message"
	DefaultMessageSource = "replicator/broker"
)

// A MessageMapper makes events of a broker's messages. It reads each row alone, so that
// a restart changes no event, and refuses a row that only other rows could disambiguate.
// Its errors name the options as a region's file does. It is not safe for concurrent use.
type MessageMapper struct{ mapper *Mapper }

// NewMessageMapper checks a source's mapping.
func NewMessageMapper(m Mapping) (*MessageMapper, error) {
	m.Type = cmp.Or(m.Type, DefaultMessageType)
	m.Source = cmp.Or(m.Source, DefaultMessageSource)
	mapper, err := NewMapper(m)
	if err != nil {
		return nil, withConfigKeys(err)
	}
	// A bad type, source or subject would otherwise make a dead letter of every message.
	if err := m.checkAttributes(); err != nil {
		return nil, err
	}
	return &MessageMapper{mapper}, nil
}

// checkAttributes validates an event that has only what the mapping gives to all events.
func (m Mapping) checkAttributes() error {
	raw := []byte(`{"specversion":"1.0",`)
	for _, a := range [][2]string{{"id", uuid.Nil.String()}, {"source", m.Source}, {"type", m.Type}, {"subject", m.Subject}} {
		if a[1] != "" {
			raw = binarymode.AppendField(raw, a[0], a[1])
		}
	}
	_, err := event.Parse(binarymode.Close(raw))
	return err
}

// Mapping returns the mapping with its defaults filled in.
func (m *MessageMapper) Mapping() Mapping { return m.mapper.mapping }

// Event makes the event of a row. Unless the mapping has id columns the event takes the
// given id, which the caller must derive from something that a redelivery keeps.
func (m *MessageMapper) Event(row Row, id string) ([]byte, error) {
	encoded, err := m.mapper.eventAlone(row, id)
	if err != nil {
		return nil, withConfigKeys(err)
	}
	return encoded, nil
}

// eventAlone works on a copy of the mapper, so that the row has no effect on later ones.
func (m *Mapper) eventAlone(row Row, id string) ([]byte, error) {
	alone := *m
	alone.idGiven = true
	if err := alone.Observe(row); err != nil {
		return nil, err
	}
	if err := alone.Decide(0); err != nil {
		return nil, err
	}
	d, err := alone.Draft(row)
	if err != nil {
		return nil, err
	}
	d.ID = cmp.Or(d.ID, id)
	encoded := alone.Encode(d, 0)
	_, err = event.Parse(encoded)
	return encoded, err
}

var flagNames = strings.NewReplacer(
	"--subject-column", "subject_column", "--time-column", "time_column", "--id-column", "id_column", "--time-format", "time_format",
	"--repeated-hour", "repeated_hour", "--subject", "subject", "--zone", "zone", "--numbers", "numbers", "--decimal", "decimal",
	"--null", "null", "--text", "text", ", or leave the row out with --skip-lines", "", "line 0: ", "", " (line 0)", "",
)

// withConfigKeys replaces the flags of `publish` in an error by the keys of a source.
// Dead letters store the result.
func withConfigKeys(err error) error {
	if errors.Is(err, event.ErrTooLarge) {
		return err
	}
	return errors.New(flagNames.Replace(err.Error()))
}
