package api

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"replicator/internal/event"
	"replicator/internal/event/binarymode"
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
			text := headerText(value)
			if !utf8.ValidString(text) {
				return nil, fmt.Errorf("header ce-%s is not UTF-8; percent-encode its UTF-8 bytes, as in S%%C3%%A3o", name)
			}
			raw = binarymode.AppendField(raw, name, text)
		}
	}
	contentType := cmp.Or(h.Get("Content-Type"), h.Get("Ce-Datacontenttype"))
	mediaType := binarymode.MediaType(contentType)
	if mediaType == curlDefault {
		mediaType = "text/plain"
		if json.Valid(binarymode.Trim(body)) {
			mediaType, contentType = "application/json", "application/json"
		}
	}
	raw, _, err := binarymode.AppendData(raw, mediaType, body)
	if contentType != "" {
		raw = binarymode.AppendField(raw, "datacontenttype", contentType)
	}
	return binarymode.Close(raw), err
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
