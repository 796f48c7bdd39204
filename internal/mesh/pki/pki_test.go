package pki

import (
	"bytes"
	"crypto/x509"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestALoadedCAIssuesForServersAndClients(t *testing.T) {
	other, made := must(NewCA("old", ValidFor(time.Hour))), must(NewCA("new", ValidFor(time.Hour)))
	ca := must(LoadCA(slices.Concat(other.Cert, made.Cert), made.Key))
	leaf := must(must(ca.Issue("eu", []string{"EU.example.com", "10.0.0.1", "[::1]"}, ValidFor(48*time.Hour))).Parse()).Leaf
	if leaf.Subject.CommonName != "eu" || !leaf.NotAfter.Equal(made.Expires()) {
		t.Errorf("names %q until %v", leaf.Subject.CommonName, leaf.NotAfter)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(made.Cert)
	for _, host := range []string{"eu.example.com", "10.0.0.1", "localhost", "127.0.0.1", "::1"} {
		for _, use := range []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth} {
			if _, err := leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: host, KeyUsages: []x509.ExtKeyUsage{use}}); err != nil {
				t.Error(err)
			}
		}
	}
}

func TestBadInputNamesItsCause(t *testing.T) {
	ca := must(NewCA("ca", ValidFor(time.Hour)))
	old := must(NewCA("old", Validity{time.Now().Add(-2 * time.Hour), time.Now().Add(-time.Hour)}))
	node := must(ca.Issue("eu", nil, ValidFor(time.Hour)))
	failure := func(_ any, err error) error { return err }
	for want, err := range map[string]error{
		"with no port":   failure(ca.Issue("eu", []string{"eu:7400"}, ValidFor(time.Hour))),
		"positive":       failure(ca.Issue("eu", nil, ValidFor(-time.Hour))),
		"CA expired":     failure(old.Issue("eu", nil, ValidFor(time.Hour))),
		"does not match": failure(LoadCA(ca.Cert, node.Key)),
		"not a CA's":     failure(LoadCA(node.Cert, node.Key)),
		"no certificate": failure(LoadCA(ca.Key, ca.Key)),
		"cannot be read": failure(LoadCA(ca.Cert, ca.Cert)),
		"cut short":      failure(ParseCertificates(slices.Concat(ca.Cert, old.Cert[:100]))),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestFilesAreReadHoweverTheyWereSaved(t *testing.T) {
	ca := must(NewCA("ca", ValidFor(time.Hour)))
	for name, save := range map[string]func([]byte) []byte{
		"BOM":      func(b []byte) []byte { return slices.Concat(byteOrderMark, b) },
		"CRLF":     func(b []byte) []byte { return bytes.ReplaceAll(b, []byte("\n"), []byte("\r\n")) },
		"indented": func(b []byte) []byte { return bytes.ReplaceAll(b, []byte("\n"), []byte("\n  ")) },
		"UTF-16": func(b []byte) []byte {
			return must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(b))
		},
		"no newline": bytes.TrimSpace,
		"comments":   func(b []byte) []byte { return slices.Concat([]byte("# ours\nBag Attributes\n"), b) },
	} {
		if got, err := ParseCertificates(slices.Concat(save(ca.Cert), save(ca.Cert))); len(got) != 2 {
			t.Errorf("%s: %d certificates, %v", name, len(got), err)
		}
		if _, err := LoadCA(save(ca.Cert), save(ca.Key)); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
