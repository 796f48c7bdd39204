package yamlfile

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// noBreakSyntax finds a no-break space where YAML needs a plain one.
var noBreakSyntax = regexp.MustCompile(`^ *(- *)*([\w.-]+: *)?\x{a0}`)

// decodeText returns a file as UTF-8 with LF line ends.
func decodeText(name string, data []byte) (string, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(withoutBOM(data)), data)
	if err != nil {
		return "", fmt.Errorf("%s is not valid UTF-16; save it as UTF-8: %w", name, err)
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(decoded))
	if !utf8.Valid(data) {
		// A file that iconv converted to UTF-16 can have a second byte order mark.
		text = strings.TrimPrefix(text, "\ufeff")
	}
	for i, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return "", errorAt(name, i+1, "this is not UTF-8 text; save the file as UTF-8")
		}
		if noBreakSyntax.MatchString(line) {
			return "", errorAt(name, i+1, "the line has no-break spaces, as text copied from a page often does; type plain spaces")
		}
		if strings.HasPrefix(line, "```") {
			return "", errorAt(name, i+1, "this line is a Markdown fence; remove it")
		}
	}
	return text + "\n", nil
}

// withoutBOM returns the decoder for a file that has no byte order mark. As YAML 1.2
// says in section 5.2, it is UTF-16 if half of its first character is zero.
func withoutBOM(data []byte) transform.Transformer {
	switch {
	case len(data) > 1 && data[0] == 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	case len(data) > 1 && data[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	}
	return transform.Nop
}
