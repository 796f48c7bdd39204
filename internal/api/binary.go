package api

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"replicator/event"
)

// curlDefault is the Content-Type that curl sends when it is told none.
const curlDefault = "application/x-www-form-urlencoded"

// isBinary reports whether a request has its attributes in headers. Any of the
// required ones will do, so that a missing one is reported as that.
func isBinary(h http.Header) bool {
	return h["Ce-Specversion"] != nil || h["Ce-Id"] != nil || h["Ce-Source"] != nil || h["Ce-Type"] != nil
}

// decodeBinary returns the decoder for binary mode, which writes the event as JSON.
func decodeBinary(h http.Header) decoder {
	return func(events []event.Event, body []byte) ([]event.Event, error) {
		raw, err := binaryJSON(h, body)
		if err != nil {
			return events, rejectEvent(err, 0, 0)
		}
		e, err := event.Parse(raw)
		if err != nil {
			return events, rejectEvent(fmt.Errorf("%w (in binary mode, attributes are the headers that start with ce-)", err), 0, 0)
		}
		return append(events, e), nil
	}
}

func binaryJSON(h http.Header, body []byte) ([]byte, error) {
	raw := append(make([]byte, 0, 512+len(body)), '{')
	// Sorted, so that the same request gives the same bytes in any region.
	for _, header := range slices.Sorted(maps.Keys(h)) {
		name, ok := strings.CutPrefix(strings.ToLower(header), "ce-")
		if !ok || name == "datacontenttype" {
			continue
		}
		if name == "data" || name == "data_base64" {
			return nil, fmt.Errorf("header ce-%s is not an attribute; send the data as the body", name)
		}
		for _, value := range h[header] {
			raw = appendMember(raw, name, headerText(value))
		}
	}
	contentType := cmp.Or(h.Get("Content-Type"), h.Get("Ce-Datacontenttype"))
	mediaType := mediaTypeOf(contentType)
	saysJSON := strings.HasSuffix(mediaType, "/json") || strings.HasSuffix(mediaType, "+json")
	saysText := strings.HasPrefix(mediaType, "text/") || strings.HasSuffix(mediaType, "/xml") || strings.HasSuffix(mediaType, "+xml") || mediaType == curlDefault
	text := bytes.Trim(bytes.TrimPrefix(body, byteOrderMark), jsonSpace)
	switch {
	case len(body) == 0:
	// Checking the data alone keeps it from closing the event and adding attributes.
	case (saysJSON || mediaType == "" || mediaType == curlDefault) && json.Valid(text):
		if mediaType == curlDefault {
			contentType = "application/json"
		}
		raw = append(append(append(raw, `"data":`...), text...), ',')
	case saysJSON:
		return nil, fmt.Errorf("the body is not JSON, as its Content-Type says: %w; correct one of them", json.Unmarshal(text, new(json.RawMessage)))
	case saysText && utf8.Valid(body):
		raw = appendMember(raw, "data", string(body))
	default:
		raw = append(base64.StdEncoding.AppendEncode(append(raw, `"data_base64":"`...), body), `",`...)
	}
	if contentType != "" {
		raw = appendMember(raw, "datacontenttype", contentType)
	}
	return append(bytes.TrimSuffix(raw, []byte(",")), '}'), nil
}

// headerText undoes the quoting and percent-encoding of the HTTP binding. Some
// SDKs encode nothing, so a value that does not decode is taken as it stands.
func headerText(value string) string {
	if len(value) >= 2 && value[0] == '"' && value[len(value)-1] == '"' {
		value = strings.NewReplacer(`\"`, `"`, `\\`, `\`).Replace(value[1 : len(value)-1])
	}
	if decoded, err := url.PathUnescape(value); err == nil {
		return decoded
	}
	return value
}

func appendMember(dst []byte, name, value string) []byte {
	return append(appendString(append(appendString(dst, name), ':'), value), ',')
}

// appendString writes a JSON string. Unlike encoding/json, it does not repair
// broken UTF-8, which must be refused rather than stored as something else.
func appendString(dst []byte, s string) []byte {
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
