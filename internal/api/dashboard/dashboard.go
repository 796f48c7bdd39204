// Package dashboard holds the pages that a node serves to a browser. They are the
// same for every caller, load nothing from elsewhere, and get all data from the API.
package dashboard

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"time"
)

//go:embed static
var static embed.FS

// policy lets a page run only these files and call only its own node. Trusted types
// make the browser itself refuse any string that is assigned as markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// contentTypes replaces the system's MIME table, which differs between machines: a browser refuses a module of the wrong type.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

// ServePage sends the page. With signIn it asks for a token before its first call.
func ServePage(w http.ResponseWriter, r *http.Request, signIn bool) {
	page, _ := static.ReadFile("static/index.html") // it is embedded
	if signIn {
		page = bytes.Replace(page, []byte(`data-sign-in="no"`), []byte(`data-sign-in="yes"`), 1)
	}
	send(w, r, ".html", page)
}

// ServeAsset sends a file that the page loads. If there is none of that name, it sends nothing and returns false.
func ServeAsset(w http.ResponseWriter, r *http.Request, name string) bool {
	body, err := fs.ReadFile(static, "static/assets/"+name)
	if err != nil {
		return false
	}
	send(w, r, path.Ext(name), body)
	return true
}

func send(w http.ResponseWriter, r *http.Request, extension string, body []byte) {
	sum, h := sha256.Sum256(body), w.Header()
	h.Set("Content-Type", contentTypes[extension])
	h.Set("Content-Security-Policy", policy)
	h.Set("Referrer-Policy", "no-referrer")
	// A browser revalidates each file every time, so that it never mixes the modules of two versions.
	h.Set("Cache-Control", "no-cache")
	h.Set("ETag", fmt.Sprintf(`"%x"`, sum[:12]))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(body))
}
