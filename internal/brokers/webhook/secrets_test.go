package webhook

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

// secret is the bytes 0 to 31.
const secret = "whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8="

func saved(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "hook.secret")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestASecretIsReadAsPeopleSaveIt(t *testing.T) {
	// From: printf 'id.1.{}' | openssl dgst -sha256 -mac HMAC -macopt hexkey:0001…1f -binary | base64
	const want = "v1,8vc65NU7V7cqazV0GzXQNuYhukTMlsNT0Rff4/22pCA="
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(secret + "\r\n")
	for _, content := range []string{
		secret, secret + "\n", secret + "\r", "\ufeff" + secret + "\r\n", utf16, "\n\t" + secret + "\u00a0\n\n",
		`"` + secret + "\" \r\n", strings.TrimSuffix(secret, "="), "# payments\n" + secret,
	} {
		signers, err := readSecrets(saved(t, content))
		if err != nil || len(signers) != 1 {
			t.Fatalf("%q: %d secrets, %v", content, len(signers), err)
		}
		if got, _ := signers[0].Sign("id", time.Unix(1, 0), []byte("{}")); got != want {
			t.Errorf("%q signs %s", content, got)
		}
	}
}

func TestABadSecretIsRefusedAndNotQuoted(t *testing.T) {
	for _, content := range []string{
		"", " \n", secret[6:], secret[:20], secret + " old", secret[:34] + "\n" + secret[34:], "SECRET=" + secret, secret + secret,
		strings.Repeat(secret+"\n", maxSecrets+1), secret + strings.Repeat("\n", maxSecretFile),
	} {
		path := saved(t, content)
		_, err := readSecrets(path)
		if err == nil || !strings.Contains(err.Error(), path) || strings.Contains(err.Error(), secret[6:14]) {
			t.Errorf("%.80q: %v", content, err)
		}
	}
}
