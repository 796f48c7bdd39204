package pulsar

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"replicator/internal/brokers"
	"replicator/internal/brokers/brokertest"
	"replicator/internal/config"
)

// tokenFile holds a JSON web token as an editor saves it.
func tokenFile(t *testing.T, key []byte) string {
	text := base64.RawURLEncoding.EncodeToString
	claims := text([]byte(`{"alg":"HS256"}`)) + "." + text([]byte(`{"sub":"replicator"}`))
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(claims))
	file := filepath.Join(t.TempDir(), "token")
	must(t, os.WriteFile(file, []byte("\ufeff"+claims+"."+text(mac.Sum(nil))+"\r\n"), 0o600))
	return file
}

func TestTokenAndTLS(t *testing.T) {
	t.Parallel()
	s := realServer(t)
	if s.dir == "" {
		t.Skip("needs the secrets of a broker that deploy/brokers/brokers.sh started")
	}
	key, err := os.ReadFile(filepath.Join(s.dir, "token.key"))
	must(t, err)
	good := config.Broker{
		Addresses: []string{"pulsar+ssl://127.0.0.1:" + read(t, s.dir, "tls.port")},
		TokenFile: tokenFile(t, key),
		TLS:       &config.ClientTLS{CA: filepath.Join(s.dir, "cert.pem")},
	}
	s.Broker = New(good)
	topic, sent := brokertest.NewTopic(t, s.Backend, 1), brokertest.Numbered(3)
	topic.Send(sent...)
	brokertest.Expect(t, topic.Source(), sent...)

	forged, untrusted, misnamed := good, good, good
	forged.TokenFile = tokenFile(t, make([]byte, 32))
	untrusted.TLS = nil
	misnamed.Addresses = []string{strings.Replace(good.Addresses[0], "127.0.0.1", "localhost", 1)}
	for want, settings := range map[string]config.Broker{"authenticate": forged, "unknown authority": untrusted, "localhost": misnamed} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			_, err := New(settings).Subscribe(brokertest.Context(t), brokers.Subscription{Topic: topic.Name, Name: "refused"})
			if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "eyJ") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	empty := filepath.Join(t.TempDir(), "empty")
	must(t, os.WriteFile(empty, []byte("\n"), 0o600))
	plain, secure := []string{"pulsar://127.0.0.1:0"}, []string{"pulsar+ssl://127.0.0.1:0"}
	for want, settings := range map[string]config.Broker{
		"is empty":            {Addresses: plain, TokenFile: empty},
		"reading token_file":  {Addresses: plain, TokenFile: empty + "-absent"},
		"is not encrypted":    {Addresses: plain, TLS: &config.ClientTLS{}},
		"must be a PEM file":  {Addresses: secure, TLS: &config.ClientTLS{CA: empty}},
		"tls.cert and":        {Addresses: secure, TLS: &config.ClientTLS{Cert: empty, Key: empty}},
		"like pulsar://host:": {Addresses: []string{"127.0.0.1:0"}},
	} {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		_, err := New(settings).Produce(ctx, brokers.Producer{Topic: "any", Name: "writer"})
		cancel()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if got := at("pulsar://user:secret@127.0.0.1:6650?token=secret").String(); got != "pulsar pulsar://127.0.0.1:6650" {
		t.Errorf("the broker is called %q", got)
	}
}
