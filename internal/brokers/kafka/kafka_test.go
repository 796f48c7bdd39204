package kafka

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"replicator/internal/brokers"
	"replicator/internal/brokers/brokertest"
	"replicator/internal/config"
	"replicator/internal/test/testenv"
)

func line(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return strings.TrimSpace(string(content))
}

func file(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "secret")
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// secure returns the settings for the shared broker's second listener.
func secure(t *testing.T, mechanism string) config.Broker {
	t.Helper()
	root := cmp.Or(os.Getenv("BROKERS_DIR"), filepath.Join(testenv.Root(t), "deploy", "brokers", "run"))
	ports, _ := filepath.Glob(filepath.Join(root, "kafka-*", "plain.port"))
	for _, port := range ports {
		if "127.0.0.1:"+line(t, port) == shared(t).settings.Addresses[0] {
			dir := filepath.Dir(port)
			return config.Broker{
				Addresses: []string{"127.0.0.1:" + line(t, filepath.Join(dir, "secure.port"))},
				TLS:       &config.ClientTLS{CA: filepath.Join(dir, "ca.pem")},
				SASL:      &config.SASL{Mechanism: mechanism, Username: "replicator", PasswordFile: filepath.Join(dir, "password")},
			}
		}
	}
	testenv.Missing(t, "needs the broker's credentials: export KAFKA_BROKERS=$(deploy/brokers/brokers.sh start kafka one), and keep BROKERS_DIR as it was then")
	return config.Broker{}
}

func TestSASLOverTLS(t *testing.T) {
	for _, mechanism := range []string{"plain", "scram-sha-256", "scram-sha-512"} {
		t.Run(mechanism, func(t *testing.T) {
			t.Parallel()
			on, settings, sent := backend(t), secure(t, mechanism), brokertest.Numbered(3)
			password := line(t, settings.SASL.PasswordFile)
			settings.SASL.PasswordFile = file(t, "not-"+password)
			on.Broker = New(settings)
			topic := brokertest.NewTopic(t, on, 1)
			_, err := on.Broker.Subscribe(t.Context(), brokers.Subscription{Topic: topic.Name, Name: "refused"})
			if err == nil || !strings.Contains(err.Error(), "SASL_AUTHENTICATION_FAILED") || strings.Contains(err.Error()+on.Broker.String(), password) {
				t.Fatalf("a wrong password gave %v", err)
			}

			must(t, os.WriteFile(settings.SASL.PasswordFile, []byte("\ufeff"+password+"\r\n"), 0o600))
			topic.Send(sent...)
			brokertest.Expect(t, topic.Source(), sent...)
		})
	}
}

func TestAnUnknownCertificateIsRefused(t *testing.T) {
	t.Parallel()
	settings := secure(t, "plain")
	settings.TLS.CA = ""
	_, err := New(settings).Produce(t.Context(), brokers.Producer{Topic: "any", Name: "any"})
	if err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Fatalf("got %v", err)
	}
}

func TestBadFilesNameTheirSettingAndNoSecret(t *testing.T) {
	const secret = "swordfish"
	good, absent := file(t, secret), filepath.Join(t.TempDir(), "absent")
	for want, settings := range map[string]config.Broker{
		"read sasl.password_file": {SASL: &config.SASL{Mechanism: "plain", PasswordFile: absent}},
		"the password alone":      {SASL: &config.SASL{Mechanism: "plain", PasswordFile: file(t, "\n")}},
		"one line":                {SASL: &config.SASL{Mechanism: "plain", PasswordFile: file(t, "user\n"+secret)}},
		"sasl.mechanism":          {SASL: &config.SASL{Mechanism: "gssapi", PasswordFile: good}},
		"read tls.ca":             {TLS: &config.ClientTLS{CA: absent}},
		"holds no certificate":    {TLS: &config.ClientTLS{CA: good}},
		"tls.key":                 {TLS: &config.ClientTLS{Cert: good, Key: good}},
	} {
		_, err := cluster{settings}.connect(t.Context())
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
