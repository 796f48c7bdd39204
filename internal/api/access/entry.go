// Package access says who a caller of the API is, and what it may do. A server
// holds only the hashes of tokens, so its files give nobody a way in.
package access

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"replicator/internal/event"
)

// The limits of a tokens file. docs/tokens.md lists them for users.
const (
	maxEntries = 1000
	maxStreams = 256
)

// Role is what a token may do. Each includes those before it.
type Role int

// The roles.
const (
	Read Role = iota + 1
	Write
	Admin
)

var roleNames = [...]string{"none", "read", "write", "admin"}

func (r Role) String() string { return roleNames[r] }

// ParseRole reads a role's name.
func ParseRole(text string) (Role, error) {
	for r := Read; r <= Admin; r++ {
		if strings.EqualFold(text, r.String()) {
			return r, nil
		}
	}
	return 0, fmt.Errorf("%.32q is not a role; use read, write or admin", text)
}

// Entry is one token as its file holds it.
type Entry struct {
	Name   string
	SHA256 [sha256.Size]byte
	Role   Role
	// Streams is empty for all of them.
	Streams []string
}

// NewToken returns the text of a new token, which is kept nowhere, and its entry.
func NewToken(name string, role Role, streams []string) (token string, _ Entry, _ error) {
	if _, err := parseName(name); err != nil {
		return "", Entry{}, err
	}
	if role < Read || role > Admin {
		return "", Entry{}, errors.New("the token has no role; use read, write or admin")
	}
	if err := checkStreams(streams); err != nil {
		return "", Entry{}, err
	}
	secret := make([]byte, 32)
	_, _ = rand.Read(secret) // it never fails
	token = "rpl_" + hex.EncodeToString(secret)
	return token, Entry{Name: name, SHA256: sha256.Sum256([]byte(token)), Role: role, Streams: streams}, nil
}

var namePattern = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN ._@+/:-]*$`) // a count here would cost every process megabytes

func parseName(text string) (string, error) {
	if !namePattern.MatchString(text) || utf8.RuneCountInString(text) > 63 || strings.HasSuffix(text, " ") {
		return "", fmt.Errorf("%.80q is not a token's name; use up to 63 letters, digits, inner spaces and the signs . _ @ + / : -, starting with a letter or digit", text)
	}
	return text, nil
}

func checkStreams(streams []string) error {
	if len(streams) > maxStreams {
		return fmt.Errorf("%d streams are more than the %d that a token may name; split it into several", len(streams), maxStreams)
	}
	for _, stream := range streams {
		if !isStream(stream) {
			return fmt.Errorf("%.80q is not a stream's name; name each in full, like [orders, payments], or leave `streams` out for all of them", stream)
		}
	}
	return nil
}

// isStream allows the stream of a rule to be longer than a name, by its prefix.
func isStream(stream string) bool {
	kind, rule, _ := strings.Cut(stream, ".")
	return event.IsName(stream) || slices.Contains([]string{"window", "join", "saga"}, kind) && event.IsName(rule)
}
