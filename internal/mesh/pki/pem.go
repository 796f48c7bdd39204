package pki

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	// Files that were concatenated may have a byte order mark in the middle, or no newline between them.
	byteOrderMark = []byte("\uFEFF")
	beginning     = []byte("-----BEGIN")
	indentation   = regexp.MustCompile(`(?m)^[ \t]+`)
)

// tidy undoes what editors and shells do to a PEM file: UTF-16, byte order marks and indentation.
func tidy(text []byte) []byte {
	if decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text); err == nil {
		text = decoded
	}
	text = indentation.ReplaceAll(bytes.ReplaceAll(text, byteOrderMark, nil), nil)
	return bytes.ReplaceAll(text, beginning, append([]byte("\n"), beginning...))
}

// ParseCertificates reads all the certificates in a PEM file. A truncated block is an
// error, since a bundle that silently lost a CA would shut out the nodes that it signed.
func ParseCertificates(text []byte) ([]*x509.Certificate, error) {
	var certificates []*x509.Certificate
	text = tidy(text)
	unread := bytes.Count(text, beginning)
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		unread--
		if block.Type != "CERTIFICATE" {
			continue
		}
		c, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("certificate %d is damaged: %w", len(certificates)+1, err)
		}
		certificates = append(certificates, c)
	}
	switch {
	case unread > 0:
		return nil, errors.New("a PEM block is cut short or damaged; copy the file again")
	case len(certificates) == 0:
		return nil, errors.New("it holds no certificate; expected PEM, which begins with -----BEGIN CERTIFICATE-----")
	}
	return certificates, nil
}

// Parse checks that the key belongs to the first certificate. Any further ones are its intermediate CAs.
func (p Pair) Parse() (tls.Certificate, error) {
	if _, err := ParseCertificates(p.Cert); err != nil {
		return tls.Certificate{}, err
	}
	if bytes.Contains(p.Key, []byte("ENCRYPTED PRIVATE KEY")) || bytes.Contains(p.Key, []byte("4,ENCRYPTED")) {
		return tls.Certificate{}, errors.New("the key has a passphrase; remove it with `openssl pkey`")
	}
	parsed, err := tls.X509KeyPair(tidy(p.Cert), tidy(p.Key))
	switch {
	case err == nil:
		return parsed, nil
	case strings.Contains(err.Error(), "does not match"):
		return parsed, errors.New("the key does not match the certificate; use the two files that were issued together")
	}
	return parsed, fmt.Errorf("the key cannot be read; expected a private key in PEM: %w", err)
}
