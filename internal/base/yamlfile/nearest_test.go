package yamlfile

import (
	"strings"
	"testing"
)

func TestOnlyANearWordIsSuggested(t *testing.T) {
	known := strings.Fields("day week month year key left lateness password_file grpc b")
	for word, want := range map[string]string{
		"hour": "", "offset": "", "before": "", "a": "", "": "", "pass": "",
		"monthly": "month", "yaer": "year", "keys": "key", "GRPC": "grpc", "latness": "lateness", "password": "password_file", //nolint:misspell // typing errors are the input
	} {
		if got := Nearest(word, known); got != want {
			t.Errorf("%q gave %q, want %q", word, got, want)
		}
	}
}
