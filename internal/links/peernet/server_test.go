package peernet

import (
	"context"
	"io"
	"testing"
)

func TestAnEOFDoesNotCompleteALinksStream(t *testing.T) {
	err := endless(func(context.Context, []byte, func([]byte) error) error { return io.EOF })(t.Context(), nil, nil)
	if err == nil || err == io.EOF || err.Error() != io.EOF.Error() { //nolint:errorlint // transport compares it so
		t.Errorf("got %#v, want another error with the same text", err)
	}
}
