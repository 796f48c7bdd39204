package access

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// The reasons why a call is refused or ended.
var (
	ErrNoToken    = errors.New("this call needs a token; send `Authorization: Bearer TOKEN`, or pass --token")
	ErrWrongToken = errors.New("the token is not known here; check it, and that this node has reloaded a tokens file that holds its hash")
	ErrRevoked    = errors.New("the token was revoked while the call was open, so a write may or may not be stored; call again with a valid one")
	ErrChanged    = errors.New("the token's entry was changed while the call was open; call again")
)

// Guard knows the tokens of a node. The zero value has none, and lets everyone in.
type Guard struct {
	path      string
	insecure  bool
	reloading sync.Mutex
	grants    atomic.Pointer[[]*grant]
}

// grant is an entry for as long as reloads leave it as it is.
type grant struct {
	Entry
	valid  context.Context
	revoke context.CancelCauseFunc
}

// Open reads the tokens at path. With no path, everyone may do everything;
// insecure then says that the node may be called by any host name.
func Open(path string, insecure bool) (*Guard, error) {
	g := &Guard{path: path, insecure: insecure}
	g.grants.Store(new([]*grant))
	if err := g.Reload(); err != nil {
		return nil, err
	}
	return g, nil
}

// HasTokens reports whether callers must show a token.
func (g *Guard) HasTokens() bool { return g.path != "" }

// Insecure reports whether a node without tokens may be called by any host name.
func (g *Guard) Insecure() bool { return g.insecure }

// Reload reads the file again, and ends the open calls of each token that is gone
// or changed. After an error the tokens are as they were.
func (g *Guard) Reload() error {
	if !g.HasTokens() {
		return nil
	}
	g.reloading.Lock()
	defer g.reloading.Unlock()
	entries, err := ReadFile(g.path)
	if err != nil {
		return fmt.Errorf("tokens: %w", err)
	}
	ended := map[[sha256.Size]byte]*grant{}
	for _, old := range *g.grants.Load() {
		ended[old.SHA256] = old
	}
	grants, listed := make([]*grant, len(entries)), map[[sha256.Size]byte]bool{}
	for i, e := range entries {
		slices.Sort(e.Streams)
		listed[e.SHA256] = true
		if old := ended[e.SHA256]; old != nil && old.Name == e.Name && old.Role == e.Role && slices.Equal(old.Streams, e.Streams) {
			grants[i] = old
			delete(ended, e.SHA256)
			continue
		}
		grants[i] = &grant{Entry: e}
		grants[i].valid, grants[i].revoke = context.WithCancelCause(context.Background())
	}
	g.grants.Store(&grants)
	for hash, old := range ended {
		if listed[hash] {
			old.revoke(ErrChanged)
		} else {
			old.revoke(ErrRevoked)
		}
	}
	return nil
}

// Authenticate returns the caller that the values of an Authorization header stand for.
func (g *Guard) Authenticate(authorization []string) (Caller, error) {
	if !g.HasTokens() {
		return Anyone(), nil
	}
	if len(authorization) != 1 {
		return Caller{}, ErrNoToken
	}
	scheme, token, _ := strings.Cut(authorization[0], " ")
	token = strings.TrimSpace(token)
	if token == "" || !strings.EqualFold(scheme, "Bearer") {
		return Caller{}, ErrNoToken
	}
	hash := sha256.Sum256([]byte(token))
	var found *grant
	for _, candidate := range *g.grants.Load() {
		if subtle.ConstantTimeCompare(hash[:], candidate.SHA256[:]) == 1 {
			found = candidate
		}
	}
	if found == nil {
		return Caller{}, ErrWrongToken
	}
	return Caller{Name: found.Name, Role: found.Role, Streams: found.Streams, valid: found.valid}, nil
}
