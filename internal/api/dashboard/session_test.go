package dashboard_test

import (
	"crypto/sha256"
	"os"
	"path/filepath"
	"testing"

	"replicator/internal/api/access"
	"replicator/internal/node"
	"replicator/internal/node/localmesh"
	"replicator/internal/node/localmesh/meshtest"
)

// startWithTokens starts a mesh with the tokens "admin-secret", "reader-secret", and "shop-secret", which has only the stream orders.
func startWithTokens(t *testing.T, regions ...string) *localmesh.Mesh {
	t.Helper()
	entry := func(name string, role access.Role, streams ...string) access.Entry {
		return access.Entry{Name: name, SHA256: sha256.Sum256([]byte(name + "-secret")), Role: role, Streams: streams}
	}
	path := filepath.Join(t.TempDir(), "tokens.yaml")
	if err := os.WriteFile(path, access.Format(entry("admin", access.Admin), entry("reader", access.Read), entry("shop", access.Read, "orders")), 0o600); err != nil {
		t.Fatal(err)
	}
	return meshtest.StartTuned(t, func(o *node.Options) { o.Config.Tokens = path }, regions...)
}

func TestSigningInAndOut(t *testing.T) {
	t.Parallel()
	b := open(t, startWithTokens(t, "eu").URL("eu"), "#/nowhere")
	b.see("h1", "Sign in")
	b.shoot("sign-in")
	if calls := b.requested("/v1/"); len(calls) > 0 {
		t.Errorf("without a token, the page called %v", calls)
	}

	b.allow(`status of 401 .*/v1/caller$`)
	b.signIn("wrong")
	b.see("[role=alert]", "does not accept that token")
	b.signIn("clé")
	b.see("[role=alert]", "no spaces or accents")
	b.signIn(" reader-secret ")
	b.see(".who", "reader · read")
	b.see("main", "There is no such page")
	if calls := b.requested("secret"); len(calls) > 0 || eval[bool](b, `(location.href + document.cookie + JSON.stringify(localStorage)).includes("secret")`) {
		t.Errorf("the token is outside sessionStorage; requests: %v", calls)
	}

	b.click("button", "Sign out")
	b.see("h1", "Sign in")
	if kept := eval[int](b, `sessionStorage.length`); kept != 0 || b.count("nav, .where") != 0 {
		t.Errorf("after signing out, %d items are stored, and the header is %q", kept, eval[string](b, `document.querySelector("#top").innerText`))
	}
}
