package webhook

import (
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"strings"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"replicator/internal/config"
)

const (
	maxSecretFile = 16 << 10
	// maxSecrets leaves room for a rotation, during which a post is signed with each.
	maxSecrets     = 4
	minSecretBytes = 16
	secretAdvice   = `make one with: echo "whsec_$(openssl rand -base64 32)"`
)

// readSecrets reads a file with one secret on each line. Its errors quote nothing from the file.
func readSecrets(path string) (signers []*standardwebhooks.Webhook, _ error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("read secret_file: %w", err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxSecretFile+1))
	if err != nil {
		return nil, fmt.Errorf("read secret_file: %w", err)
	}
	if len(text) > maxSecretFile {
		return nil, fmt.Errorf("secret_file %s is larger than 16 KiB; check that it is the right file", path)
	}
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), "\n") {
		// The echo of Windows keeps the quotes.
		line = strings.Trim(strings.TrimSpace(line), `"'`)
		if line == "" || line[0] == '#' {
			continue
		}
		signer, err := parseSecret(line)
		if err != nil {
			return nil, fmt.Errorf("secret_file %s line %d: %w; %s", path, i+1, err, secretAdvice)
		}
		signers = append(signers, signer)
	}
	if len(signers) == 0 || len(signers) > maxSecrets {
		return nil, fmt.Errorf("secret_file %s holds %d secrets, and must hold from 1 to %d; %s", path, len(signers), maxSecrets, secretAdvice)
	}
	return signers, nil
}

func parseSecret(line string) (*standardwebhooks.Webhook, error) {
	encoded, prefixed := strings.CutPrefix(line, config.SecretPrefix)
	key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	if !prefixed || err != nil {
		return nil, fmt.Errorf("a secret is %s and then base64, alone on one line of UTF-8", config.SecretPrefix)
	}
	if len(key) < minSecretBytes {
		return nil, fmt.Errorf("the secret has fewer than %d bytes, so it could be guessed", minSecretBytes)
	}
	return standardwebhooks.NewWebhookRaw(key)
}
