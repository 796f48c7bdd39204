package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// invoke runs a command line, and fails unless it exits with status. It returns both outputs.
func invoke(t *testing.T, status int, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, errOut bytes.Buffer
	if got := Run(t.Context(), args, strings.NewReader(""), &out, &errOut); got != status {
		t.Fatalf("%q exited with %d, not %d\n%s%s", args, got, status, &out, &errOut)
	}
	return out.String(), errOut.String()
}

// invokeJSON runs a command line with --json, and returns its decoded output and its standard error.
func invokeJSON[T any](t *testing.T, status int, args ...string) (result T, stderr string) {
	t.Helper()
	stdout, stderr := invoke(t, status, append(args, "--json")...)
	if err := json.Unmarshal([]byte(stdout), &result); err != nil {
		t.Fatalf("%q printed %s%s: %v", args, stdout, stderr, err)
	}
	return result, stderr
}

// valueOf returns what follows "label:" in a table of labelled values, or nothing.
func valueOf(table, label string) string {
	for line := range strings.Lines(table) {
		if value, ok := strings.CutPrefix(line, label+":"); ok {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func mustHaveValue(t *testing.T, table, label, want string) {
	t.Helper()
	if got := valueOf(table, label); got != want {
		t.Errorf("%s is %q, not %q, in:\n%s", label, got, want, table)
	}
}

// mustReportStatus checks that a command's error gives the HTTP status of a refusal, and names the values.
func mustReportStatus(t *testing.T, stderr string, status int, values ...string) {
	t.Helper()
	mustContain(t, stderr, fmt.Sprint(status, " ", http.StatusText(status)))
	mustContain(t, stderr, values...)
}

func mustContain(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}

func mockServer(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}
