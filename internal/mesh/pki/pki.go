// Package pki makes certificate authorities, and the certificates by which nodes prove their region.
// A certificate names its region in its subject's Common Name, and serves as a server's and as a client's.
package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Validity is the time in which a certificate counts.
type Validity struct{ From, Until time.Time }

// ValidFor begins a little before now, for machines whose clocks lag, and ends d after now.
func ValidFor(d time.Duration) Validity {
	now := time.Now()
	return Validity{From: now.Add(-min(time.Hour, d/10)), Until: now.Add(d)}
}

// Pair is a certificate and its private key, in PEM.
type Pair struct{ Cert, Key []byte }

// CA signs certificates. Its Pair is what LoadCA reads.
type CA struct {
	Pair
	certificate *x509.Certificate
	signer      crypto.Signer
}

// NewCA makes an authority. Its name is for people, and gets a random suffix so that an error can tell two apart.
func NewCA(name string, valid Validity) (*CA, error) {
	pair, err := sign(nil, valid, &x509.Certificate{
		Subject:  pkix.Name{CommonName: name + " " + rand.Text()[:8]},
		KeyUsage: x509.KeyUsageCertSign, IsCA: true, MaxPathLenZero: true,
	})
	if err != nil {
		return nil, err
	}
	return LoadCA(pair.Cert, pair.Key)
}

// LoadCA reads an authority. Of a bundle it takes the certificate that belongs to the key.
func LoadCA(bundle, key []byte) (*CA, error) {
	certificates, err := ParseCertificates(bundle)
	if err != nil {
		return nil, fmt.Errorf("the CA's certificate: %w", err)
	}
	for _, c := range certificates {
		pair := Pair{Cert: encode("CERTIFICATE", c.Raw), Key: key}
		var parsed tls.Certificate
		parsed, err = pair.Parse()
		if err != nil {
			continue
		}
		signer, signs := parsed.PrivateKey.(crypto.Signer)
		if !c.IsCA || !signs {
			return nil, fmt.Errorf("the certificate of %q is not a CA's, so it cannot sign others", c.Subject.CommonName)
		}
		return &CA{Pair: pair, certificate: c, signer: signer}, nil
	}
	return nil, fmt.Errorf("the CA's key: %w", err)
}

// Expires is when the authority ends, and with it all that it has signed.
func (ca *CA) Expires() time.Time { return ca.certificate.NotAfter }

var hostName = regexp.MustCompile(`^(\*\.)?[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*$`)

// Issue makes a key and a certificate for a node of a region. The hosts are the names and addresses by
// which API clients reach it; loopback is always among them. The certificate ends no later than the CA.
func (ca *CA) Issue(region string, hosts []string, valid Validity) (Pair, error) {
	if region == "" {
		return Pair{}, errors.New("a certificate needs the name of its region")
	}
	if end := ca.Expires(); valid.Until.After(end) {
		if end.Before(time.Now()) {
			return Pair{}, fmt.Errorf("the CA expired at %s; make a new one", end.UTC().Format(time.RFC3339))
		}
		valid.Until = end
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: region},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, host := range slices.Concat(hosts, []string{"localhost", "127.0.0.1", "::1"}) {
		name := strings.ToLower(strings.TrimSuffix(host, "."))
		switch ip := net.ParseIP(strings.Trim(host, "[]")); {
		case ip != nil:
			if !slices.ContainsFunc(template.IPAddresses, ip.Equal) {
				template.IPAddresses = append(template.IPAddresses, ip)
			}
		case !hostName.MatchString(name):
			return Pair{}, fmt.Errorf("%q is not a host; give a DNS name or an IP address, with no port", host)
		case !slices.Contains(template.DNSNames, name):
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	return sign(ca, valid, template)
}

// sign makes a key and its certificate, which signs itself if there is no CA.
func sign(ca *CA, valid Validity, template *x509.Certificate) (Pair, error) {
	if !valid.Until.After(valid.From) {
		return Pair{}, errors.New("the certificate would end before it begins; give a positive validity")
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Pair{}, fmt.Errorf("make a key: %w", err)
	}
	template.NotBefore, template.NotAfter, template.BasicConstraintsValid = valid.From, valid.Until, true
	parent, signer := template, crypto.Signer(key)
	if ca != nil {
		parent, signer = ca.certificate, ca.signer
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	if err != nil {
		return Pair{}, fmt.Errorf("sign a certificate: %w", err)
	}
	secret, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return Pair{}, fmt.Errorf("encode a key: %w", err)
	}
	return Pair{Cert: encode("CERTIFICATE", certificate), Key: encode("PRIVATE KEY", secret)}, nil
}

func encode(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}
