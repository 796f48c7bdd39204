package mapping

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"replicator/internal/brokers"
	"replicator/internal/event"
	"replicator/internal/event/binarymode"
	"replicator/internal/event/rows"
	"replicator/vclock"
)

// attributeOf returns the attribute that a property carries: Kafka's binding puts
// ce_ before its name, and clients of Pulsar that or ce-.
func attributeOf(p brokers.Property) (name string, ok bool) {
	if n := p.Name; len(n) > 3 && strings.EqualFold(n[:2], "ce") && (n[2] == '_' || n[2] == '-') && p.Value != nil {
		return strings.ToLower(n[3:]), true
	}
	return "", false
}

// readProperties finds the content type, and whether the properties claim to be a
// CloudEvent's attributes. A stray ce_type makes no such claim.
func readProperties(properties []brokers.Property) (contentType string, binary bool) {
	var id, source, kind bool
	for _, p := range properties {
		switch name, _ := attributeOf(p); {
		case name == "specversion":
			binary = true
		case name == "datacontenttype":
			contentType = cmp.Or(contentType, string(p.Value))
		case strings.EqualFold(p.Name, "content-type"):
			contentType = string(p.Value)
		default:
			id, source, kind = id || name == "id", source || name == "source", kind || name == "type"
		}
	}
	return contentType, binary || id && source && kind
}

func claimsToBeEvent(payload []byte) bool {
	text := binarymode.Trim(payload)
	// A search is slow if its first byte is common, as the quote is.
	return len(text) > 0 && text[0] == '{' && bytes.Contains(text, []byte(`version"`)) &&
		bytes.Contains(text, []byte(`"specversion"`)) && rows.IsCloudEvent(text)
}

func structured(payload []byte) (event.Event, error) {
	e, err := event.Parse(binarymode.Trim(payload))
	if err != nil {
		return e, notAnEvent("structured", err)
	}
	if e.Attribute(Attribute) != nil {
		e = withoutEnvelope(e)
	}
	return asDelivered(e), nil
}

// asDelivered returns a copy of an event without what delivery would remove, such as line
// breaks. Delivery then only appends to it, so the envelope's checksum still fits.
func asDelivered(e event.Event) event.Event {
	raw := event.AppendDelivered(make([]byte, 0, len(e.Raw)+room), e.Raw, vclock.Place{})
	return event.View(append(raw[:lastIndex(raw, `,"originregion":"`)], '}'))
}

// withoutEnvelope is for an event that was read from a feed and sent to a broker.
func withoutEnvelope(e event.Event) event.Event {
	raw := []byte{'{'}
	gjson.ParseBytes(e.Raw).ForEach(func(name, value gjson.Result) bool {
		if name.Str != Attribute {
			raw = fmt.Appendf(raw, "%s:%s,", name.Raw, value.Raw)
		}
		return true
	})
	return event.View(binarymode.Close(raw))
}

func fromBinary(m brokers.Message, contentType string) (event.Event, binarymode.Form, error) {
	raw := append(make([]byte, 0, len(m.Payload)+3*room), '{')
	for _, p := range m.Properties {
		switch name, _ := attributeOf(p); name {
		case "", "datacontenttype", Attribute, "originregion", "originseq", "stamp":
		case "data", "data_base64":
			return event.Event{}, 0, notAnEvent("binary", fmt.Errorf("property %s is not an attribute; send the data as the payload", p.Name))
		default:
			raw = binarymode.AppendField(raw, name, p.Value)
		}
	}
	e, form, err := withData(raw, contentType, m.Payload)
	if err != nil {
		err = notAnEvent("binary", err)
	}
	return e, form, err
}

// withData finishes an event whose other fields have been written.
func withData(raw []byte, contentType string, body []byte) (event.Event, binarymode.Form, error) {
	if contentType != "" {
		raw = binarymode.AppendField(raw, "datacontenttype", contentType)
	}
	raw, form, err := binarymode.AppendData(raw, binarymode.MediaType(contentType), body)
	if err != nil {
		return event.Event{}, form, err
	}
	e, err := finish(raw)
	return e, form, err
}
