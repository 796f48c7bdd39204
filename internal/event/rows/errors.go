package rows

import (
	"fmt"
	"strconv"
	"unicode/utf8"
)

// LineError is a fault at a known line of the file being read.
type LineError struct {
	Line int
	Err  error
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }
func (e *LineError) Unwrap() error { return e.Err }

// ErrorAt returns a LineError.
func ErrorAt(line int, format string, args ...any) error {
	return &LineError{line, fmt.Errorf(format, args...)}
}

// Quote returns a user's text as a message shows it: short, and with no control
// character that a terminal would obey.
func Quote(s string) string {
	const most = 60
	if utf8.RuneCountInString(s) > most {
		s = string([]rune(s)[:most]) + "…"
	}
	return strconv.Quote(s)
}
