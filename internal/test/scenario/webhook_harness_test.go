package scenario

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"replicator/client"
	"replicator/internal/base/ports"
	"replicator/internal/config"
	"replicator/internal/node"
)

const (
	hookSecret = "whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8="
	urlToken   = "hunter2"
)

// service is a webhook's endpoint, which records what is posted to it. It is dead until listen.
type service struct {
	t                   *testing.T
	address, secretFile string

	mu    sync.Mutex
	posts []posted
}

type posted struct {
	header http.Header
	event  json.RawMessage
}

func newService(t *testing.T) *service {
	address, err := ports.FixedAddress()
	must(t, err)
	s := &service{t: t, address: address, secretFile: filepath.Join(t.TempDir(), "hook.secret")}
	must(t, os.WriteFile(s.secretFile, []byte(hookSecret+"\n"), 0o600))
	return s
}

// listen answers with respond, or with an empty 200 if that is nil.
func (s *service) listen(respond func(http.ResponseWriter, *http.Request, json.RawMessage)) *service {
	listener, err := net.Listen("tcp", s.address)
	must(s.t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // the region has stopped
		}
		s.mu.Lock()
		s.posts = append(s.posts, posted{r.Header, body})
		s.mu.Unlock()
		if respond != nil {
			respond(w, r, body)
		}
	})}}
	server.Start()
	s.t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return s
}

func (s *service) received() []posted {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.posts)
}

// got returns the given fields of each event that was posted, in the order of their arrival.
func (s *service) got(paths ...string) (all []string) {
	for _, p := range s.received() {
		all = append(all, fields(p.event, paths...))
	}
	return all
}

// has checks that the posts so far are those of the given ids, in any order.
func (s *service) has(ids ...string) func() error {
	return func() error {
		got := s.got("id")
		return unless(slices.Equal(sorted(got), sorted(ids)), "the service has %q, want %q", got, ids)
	}
}

// section returns the line of a region's file that has a webhook to the service for each of the settings.
func (s *service) section(settings ...string) string {
	line := "webhooks: ["
	for _, more := range settings {
		line += fmt.Sprintf("{url: 'http://me:%s@%s/%[1]s?code=%[1]s', secret_file: %[3]q, %[4]s}, ", urlToken, s.address, s.secretFile, more)
	}
	return line + "]"
}

// webhooks gives every region that section.
func (s *service) webhooks(settings ...string) tune {
	path := filepath.Join(s.t.TempDir(), "region.yaml")
	must(s.t, os.WriteFile(path, []byte("region: a\ndata_dir: data\nlisten: {http: '127.0.0.1:0'}\n"+s.section(settings...)), 0o600))
	file, err := config.Load(path)
	must(s.t, err)
	return func(o *node.Options) { o.Config.Webhooks = file.Webhooks }
}

// webhookIs checks the state of a region's first webhook, and the least that it has delivered and failed.
func (u users) webhookIs(region, state string, delivered, failed uint64) func() error {
	return func() error {
		all := u.status(region).Webhooks
		return unless(len(all) > 0 && all[0].State == state && all[0].Delivered >= delivered && all[0].Failed >= failed, "%s has the webhooks %+v", region, all)
	}
}

// finished checks that a webhook's group has nothing left to acknowledge of what it has read.
func (c crew) finished() error {
	g := c.describe()
	return unless(g.Unacknowledged == 0, "the group is %+v", g)
}

func (u users) deadLetters(region string) []json.RawMessage {
	return u.raw(region, "sys.rejected", client.Query{})
}
