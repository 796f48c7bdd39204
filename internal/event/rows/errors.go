package rows

import (
	"errors"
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

// An openQuestion is an error that an option settles for a whole column.
type openQuestion struct{ error }

func questionf(format string, args ...any) error { return openQuestion{fmt.Errorf(format, args...)} }

// IsOpenQuestion reports whether an error of [Mapper.Draft] asks for an option, and finds no fault with the row itself.
func IsOpenQuestion(err error) bool { return errors.As(err, new(openQuestion)) }

// Quote returns a user's text as a message shows it: short, and with no control
// character that a terminal would obey.
func Quote(s string) string {
	const most = 60
	if utf8.RuneCountInString(s) > most {
		s = string([]rune(s)[:most]) + "…"
	}
	return strconv.Quote(s)
}
