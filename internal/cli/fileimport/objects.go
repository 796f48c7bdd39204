package fileimport

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"unicode/utf8"

	"replicator/internal/event/rows"
)

var jsonStart = regexp.MustCompile("^(?:[\\s\ufeff\x1e]|(?://|#|```)[^\r\n]*[\r\n])*(?:\\{\\s*(?:[\"'}/]|\\w+\\s*:|$)|\\[\\s*(?:[{\\[\\]\"/\\d-]|$))")

// eachObject gives every JSON object of a text, compacted, with its line. They
// may stand one to a line, indented, run together or in arrays. Unlike
// json.Decoder it knows lines, and has a limit on a value.
func eachObject(in *text, visit func(object []byte, line int) error) error {
	var written []byte
	var compact bytes.Buffer
	arrayLine := 0
	for {
		line := in.line
		c, err := in.next()
		switch {
		case errors.Is(err, io.EOF) && arrayLine > 0:
			return rows.ErrorAt(arrayLine, "this array is never closed; the file seems cut short")
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case rows.IsBlank(c) || c == ',' || c == '\x1e':
		case c == '[' && arrayLine == 0:
			arrayLine = line
		case c == ']' && arrayLine > 0:
			arrayLine = 0
		case c == '#' || c == '`' || c == '/' && follows(in, '/'):
			if err := in.skipLine(); err != nil && !errors.Is(err, io.EOF) {
				return err
			}
		case c != '{':
			return rows.ErrorAt(line, "found %q where a JSON object should start; each row or event must be one", c)
		default:
			written, err = readObject(in, written[:0], line)
			if err != nil {
				return err
			}
			compact.Reset()
			if json.Compact(&compact, written) != nil {
				return syntaxError(written, line)
			}
			if err := visit(compact.Bytes(), line); err != nil {
				return err
			}
		}
	}
}

func follows(in *text, b byte) bool {
	next, _ := in.in.Peek(1)
	return len(next) == 1 && next[0] == b
}

// readObject reads up to the brace that closes one just read.
func readObject(in *text, out []byte, line int) ([]byte, error) {
	out = append(out, '{')
	inString, escaped := false, false
	for depth := 1; depth > 0; {
		c, err := in.next()
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		if errors.Is(err, io.EOF) {
			return nil, rows.ErrorAt(line, "this JSON object is never closed; the line or the file seems cut short")
		}
		out = utf8.AppendRune(out, c)
		switch {
		case len(out) > maxRecord:
			return nil, rows.ErrorAt(line, "this JSON object is not closed within %d MiB, and an event may have 1 MiB; if it wraps a list of rows, publish the list alone", maxRecord>>20)
		case escaped:
			escaped = false
		case inString && c == '\n':
			return nil, syntaxError(out, line)
		case inString:
			inString, escaped = c != '"', c == '\\'
		case c == '"':
			inString = true
		case c == '}' || c == ']':
			depth--
		case c == '{' || c == '[':
			depth++
			if depth > maxDepth {
				return nil, rows.ErrorAt(line, "the JSON is nested more than %d levels deep, or a bracket is never closed", maxDepth)
			}
		}
	}
	return out, nil
}

func syntaxError(written []byte, line int) error {
	err := json.Unmarshal(written, new(json.RawMessage))
	if syntax := (*json.SyntaxError)(nil); errors.As(err, &syntax) && syntax.Offset > 0 {
		line += bytes.Count(written[:syntax.Offset-1], []byte{'\n'})
	}
	return rows.ErrorAt(line, "not valid JSON: %w; correct it", err)
}
