package node

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"log"
	"os"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"replicator/internal/api/access"
	"replicator/internal/base/alarm"
	"replicator/internal/brokers/webhook"
	"replicator/internal/config"
	"replicator/internal/mesh/trust"
)

const (
	lookEvery = time.Second
	// maxWatched is more than any of the files may hold.
	maxWatched = 2 << 20
)

// reloadable is files that are read together, and again when they change.
type reloadable struct {
	what  string
	paths []string
	load  func() error

	mu sync.Mutex
	// seen is the files' sum at the last look, and loaded that of those in force. It is zero after a failure.
	seen, loaded [sha256.Size]byte
}

// sum goes by contents, which shows a swapped symbolic link or a copy that kept its time.
func (r *reloadable) sum() [sha256.Size]byte {
	h := sha256.New()
	for _, path := range r.paths {
		file, err := os.Open(path)
		if err == nil {
			_, err = io.CopyN(h, file, maxWatched)
			file.Close()
		}
		fmt.Fprintln(h, err)
	}
	return [sha256.Size]byte(h.Sum(nil))
}

// openCredentials reads the tokens, the certificates and the webhooks' secrets that the region's file names.
func (n *Node) openCredentials() (err error) {
	cfg, seams := n.opts.Config, &n.opts.Seams
	seams.Alarms = alarm.NewBoard(seams.WithDefaults().Clock, n.opts.Log)
	watch := func(what string, load func() error, paths ...string) {
		r := &reloadable{what: what, paths: paths, load: load}
		r.loaded = r.sum() // before the first load, so that no change falls between
		n.reloadables = append(n.reloadables, r)
	}
	if cfg.Tokens != "" {
		watch("tokens", func() error { return n.guard.Reload() }, cfg.Tokens)
	}
	n.guard, err = access.Open(cfg.Tokens, cfg.Insecure)
	if err != nil {
		return err
	}
	if files := trust.Files(cfg.TLS); files != (trust.Files{}) {
		watch("certificates", func() error { return seams.Trust.Reload() }, files.CA, files.Cert, files.Key)
		seams.Trust, err = trust.Load(cfg.Name, files)
		if err != nil {
			return err
		}
		n.review()
	}
	for _, settings := range cfg.Webhooks {
		endpoint := &webhook.Endpoint{Webhook: settings}
		if err := endpoint.CheckGroup(); err != nil {
			return err
		}
		watch("secrets of webhook "+settings.Name, endpoint.Load, endpoint.Files()...)
		if err := endpoint.Load(); err != nil {
			return err
		}
		seams.Endpoints = append(seams.Endpoints, endpoint)
	}
	return nil
}

// CheckWebhooks returns the error with which a node would refuse the webhooks or their files.
func CheckWebhooks(webhooks []config.Webhook) error {
	for _, settings := range webhooks {
		endpoint := &webhook.Endpoint{Webhook: settings}
		if err := cmp.Or(endpoint.CheckGroup(), endpoint.Load()); err != nil {
			return err
		}
	}
	return nil
}

// watchCredentials reloads files once they have changed and then stood still for one look,
// because the first half of a bundle or of a list of tokens can be a valid file.
func (n *Node) watchCredentials(ctx context.Context) {
	ticker := time.NewTicker(lookEvery)
	defer ticker.Stop()
	for len(n.reloadables) > 0 {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		for _, r := range n.reloadables {
			r.mu.Lock()
			sum := r.sum()
			if sum == r.seen && sum != r.loaded {
				n.reload(r, sum)
			}
			r.seen = sum
			r.mu.Unlock()
		}
		n.review()
	}
}

// Reload reads the certificates, the tokens and the secrets now. Bad files raise an alarm, and change nothing.
func (n *Node) Reload() {
	for _, r := range n.reloadables {
		r.mu.Lock()
		n.reload(r, r.sum())
		r.mu.Unlock()
	}
	n.review()
}

func (n *Node) reload(r *reloadable, sum [sha256.Size]byte) {
	detail := ""
	if err := r.load(); err != nil {
		sum, detail = [sha256.Size]byte{}, fmt.Sprintf("%s keeps its earlier %s, since the files are not usable: %v", n.name(), r.what, err)
	} else {
		n.opts.Log.Info(r.what + " reloaded")
	}
	r.loaded = sum
	n.opts.Seams.Alarms.Set(alarm.ReloadFailed, r.what, detail)
}

func (n *Node) review() {
	if c := n.opts.Seams.Trust; c != nil {
		c.Review(time.Now(), n.name(), n.opts.Seams.Alarms)
	}
}

// name tells the nodes of a region apart, since a follower shows the leader's alarms beside its own.
func (n *Node) name() string {
	cfg := n.opts.Config
	if cfg.Cluster.Node == "" {
		return cfg.Name
	}
	return "node " + cfg.Cluster.Node + " of " + cfg.Name
}

// quietHandshakes passes on an HTTP server's log, but only one failed handshake a minute: anyone can cause those.
type quietHandshakes struct {
	log        *log.Logger
	handshakes *rate.Sometimes
}

func (h quietHandshakes) Write(line []byte) (int, error) {
	switch {
	case !bytes.Contains(line, []byte("TLS handshake error")):
		h.log.Print(string(line))
	case !bytes.HasSuffix(line, []byte(": EOF\n")): // a load balancer's probe, which would hide the others
		h.handshakes.Do(func() { h.log.Printf("%s (logged once a minute at most)", bytes.TrimSpace(line)) })
	}
	return len(line), nil
}
