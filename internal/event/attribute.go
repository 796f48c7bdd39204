package event

import (
	"bytes"
	"errors"
	"fmt"
	"mime"
	"strconv"
	"strings"
	"unicode"
)

// checkValue applies the rules for one attribute to JSON that is well formed
// and not null. The error's text continues a sentence that names the attribute.
func checkValue(f field, value []byte, special bool) error {
	if value[0] != '"' {
		if !f.isExtension() {
			return errors.New("must be a string")
		}
		return checkExtension(value)
	}
	s := value[1 : len(value)-1]
	if special {
		if bytes.IndexByte(s, '\\') >= 0 {
			var exact bool
			s, exact = unescape(s)
			if !exact {
				return errors.New("holds half of a surrogate pair; send whole characters")
			}
		}
		if i := bytes.IndexFunc(s, isForbidden); i >= 0 {
			return fmt.Errorf("holds %U, and CloudEvents allows no control character or noncharacter in an attribute; remove it", bytes.Runes(s[i:])[0])
		}
	}
	if len(s) == 0 && !f.isExtension() && f != fieldBase64 {
		return errors.New("is empty; give it a value")
	}
	switch f {
	case fieldID, fieldSubject:
		if len(s) > MaxIDSize {
			return fmt.Errorf("has %d bytes; shorten it to at most %d", len(s), MaxIDSize)
		}
	case fieldSpecVersion:
		if string(s) != "1.0" {
			return fmt.Errorf(`is %.80q; only "1.0" is supported`, s)
		}
	case fieldTime:
		if t, ok := parseTimestamp(s); !ok || !t.inRange() {
			return fmt.Errorf("is %.80q; use RFC 3339 in the years 0001 to 9999, such as 2026-03-01T12:00:00Z", s)
		}
	case fieldHome:
		if !IsName(s) {
			return fmt.Errorf("must name a region: %w", CheckName("region", string(s)))
		}
	case fieldContentType:
		if !isMediaType(s) {
			return fmt.Errorf("is %.80q; use a media type, such as application/json", s)
		}
	case fieldSchema:
		if !hasScheme(s) {
			return fmt.Errorf("is %.80q; use an absolute URI, such as https://example.com/order.json", s)
		}
	case fieldBase64:
		if !isBase64(s) {
			return errors.New("is not base64; use the standard alphabet, with padding")
		}
	}
	return nil
}

func checkExtension(value []byte) error {
	switch value[0] {
	case 't', 'f':
		return nil
	case '{', '[':
		return errors.New(`must be a string, a boolean or an integer; put structured values in "data"`)
	}
	if _, err := strconv.ParseInt(string(value), 10, 32); err != nil {
		return fmt.Errorf("is %.40s, and the only numbers in CloudEvents attributes are 32-bit integers; send it as a string", value)
	}
	return nil
}

func isForbidden(r rune) bool {
	return unicode.IsControl(r) || r >= 0xfdd0 && r <= 0xfdef || r&0xfffe == 0xfffe
}

func isAttributeName(name []byte) bool {
	for _, c := range name {
		if !isLowerOrDigit(c) {
			return false
		}
	}
	return len(name) > 0
}

func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }

func isMediaType(s []byte) bool {
	switch string(s) {
	case "application/json", "application/json; charset=utf-8", "text/plain", "application/octet-stream":
		return true
	}
	mediaType, _, err := mime.ParseMediaType(string(s))
	return err == nil && strings.Contains(mediaType, "/")
}

func hasScheme(s []byte) bool {
	for i, c := range s {
		if !isLetter(c) && (i == 0 || !isDigit(c) && c != '+' && c != '-' && c != '.') {
			return i > 0 && c == ':'
		}
	}
	return false
}

func isBase64(s []byte) bool {
	if len(s)%4 != 0 {
		return false
	}
	for _, c := range bytes.TrimSuffix(bytes.TrimSuffix(s, []byte("=")), []byte("=")) {
		if !isLetter(c) && !isDigit(c) && c != '+' && c != '/' {
			return false
		}
	}
	return true
}
