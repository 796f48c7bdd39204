// Package binarymode writes the JSON of an event whose attributes and data arrived
// separately, as in the binary mode of the HTTP and Kafka bindings of CloudEvents. Each
// field that it appends ends in a comma.
package binarymode

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"
)

// Form says how an event holds a body.
type Form uint8

// The forms. The numbers are stored.
const (
	// None is for a body that is empty.
	None Form = iota
	// JSON is the value of data, Text a string in data, and Bytes data_base64.
	JSON
	Text
	Bytes
)

// MediaType returns a content type in lower case, without its parameters.
func MediaType(contentType string) string {
	mediaType, _, _ := strings.Cut(contentType, ";")
	return strings.ToLower(strings.TrimSpace(mediaType))
}

// Trim drops a byte-order mark, and the white space that JSON allows around a value.
func Trim(body []byte) []byte {
	return bytes.Trim(bytes.TrimPrefix(body, []byte("\ufeff")), " \t\r\n")
}

// AppendData appends a body in the form that its media type, which may be empty, asks for.
func AppendData(dst []byte, mediaType string, body []byte) ([]byte, Form, error) {
	saysJSON := strings.HasSuffix(mediaType, "/json") || strings.HasSuffix(mediaType, "+json")
	saysText := strings.HasPrefix(mediaType, "text/") || strings.HasSuffix(mediaType, "/xml") || strings.HasSuffix(mediaType, "+xml")
	text := Trim(body)
	switch {
	case len(body) == 0:
		return dst, None, nil
	// Checking the data alone keeps it from closing the event and adding attributes.
	case (saysJSON || mediaType == "") && json.Valid(text):
		return append(append(append(dst, `"data":`...), text...), ','), JSON, nil
	case saysJSON:
		return dst, None, fmt.Errorf("the body is not JSON, as its Content-Type says: %w; correct one of them", json.Unmarshal(text, new(json.RawMessage)))
	case saysText && utf8.Valid(body):
		return AppendField(dst, "data", body), Text, nil
	}
	return append(base64.StdEncoding.AppendEncode(append(dst, `"data_base64":"`...), body), `",`...), Bytes, nil
}

// AppendField appends a field whose value is a string.
func AppendField[T string | []byte](dst []byte, name string, value T) []byte {
	return append(AppendString(append(AppendString(dst, name), ':'), value), ',')
}

// AppendString writes a JSON string. Unlike encoding/json, it does not repair
// broken UTF-8, which must be refused rather than stored as something else.
func AppendString[T string | []byte](dst []byte, s T) []byte {
	dst = append(dst, '"')
	for i := range len(s) {
		switch c := s[i]; {
		case c == '"' || c == '\\':
			dst = append(dst, '\\', c)
		case c == '\n':
			dst = append(dst, `\n`...)
		case c < ' ':
			dst = fmt.Appendf(dst, `\u%04x`, c)
		default:
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}

// Close ends the object.
func Close(object []byte) []byte { return append(bytes.TrimSuffix(object, []byte(",")), '}') }
