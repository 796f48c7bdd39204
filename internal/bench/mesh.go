package bench

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"replicator/client"
	"replicator/internal/wire"
)

const (
	pollPeriod = 5 * time.Millisecond
	stopGrace  = 30 * time.Second
)

// region is one serve process.
type region struct {
	name, dir        string
	api, link, debug string // host:port
	http             *http.Client
	client           *client.Client
	cmd              *exec.Cmd
	exited           chan struct{}
	exitErr          error       // set once exited is closed
	halted           atomic.Bool // stopped on purpose
}

type mesh []*region

// startMesh returns once every link is up. It calls fail if a process ends.
// The caller stops the mesh, even after an error.
func startMesh(ctx context.Context, o Options, dir string, fail func(error)) (mesh, error) {
	addresses, err := freeAddresses(3 * o.Regions)
	if err != nil {
		return nil, err
	}
	m := make(mesh, o.Regions)
	for i := range m {
		name := fmt.Sprintf("r%02d", i+1)
		m[i] = &region{name: name, dir: filepath.Join(dir, name), api: addresses[3*i], link: addresses[3*i+1], debug: addresses[3*i+2]}
	}
	for i, r := range m {
		if err := r.start(o, m, fail); err != nil {
			return m[:i], fmt.Errorf("starting %s: %w", r.name, err)
		}
	}
	return m, m.await(ctx, func(r *region) (bool, error) {
		status, err := r.client.Status(ctx)
		lagging := slices.ContainsFunc(status.Peers, func(p client.Peer) bool { return p.State != wire.PeerUp })
		return err == nil && !lagging, nil
	})
}

func freeAddresses(n int) ([]string, error) {
	var addresses []string
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close() // held to the end, so that no port comes up twice
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses, nil
}

func (r *region) start(o Options, m mesh, fail func(error)) error {
	file := fmt.Appendf(nil, "region: %s\ndata_dir: %[1]s\nlisten: {http: %q, link: %q}\nlinks: {max_bytes_per_second: none}\npeers:\n", r.name, r.api, r.link)
	for _, peer := range m {
		if peer != r {
			file = fmt.Appendf(file, "  %s: %q\n", peer.name, peer.link)
		}
	}
	if err := os.WriteFile(r.dir+".yaml", file, 0o600); err != nil {
		return err
	}
	log, err := os.Create(r.dir + ".log")
	if err != nil {
		return err
	}
	defer log.Close()
	r.http = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: o.Publishers + 2}}
	if r.client, err = client.New([]string{r.api}, client.WithTransport(r.http.Transport), client.WithRetryFor(0), client.WithSilenceLimit(o.Timeout)); err != nil {
		return err
	}
	r.cmd = exec.Command(o.Executable, "serve", "--config", r.dir+".yaml", "--debug-listen", r.debug)
	r.cmd.Stdout, r.cmd.Stderr = log, log
	if err := r.cmd.Start(); err != nil {
		return err
	}
	r.exited = make(chan struct{})
	go func() {
		defer close(r.exited)
		r.exitErr = r.cmd.Wait()
		if !r.halted.Load() {
			fail(fmt.Errorf("%s stopped before the run was over", r.name))
		}
	}()
	return nil
}

// applyRules returns once a document is in force in every region.
func (m mesh) applyRules(ctx context.Context, document string) error {
	if _, err := m[0].client.ApplyRules(ctx, []byte(document), client.ApplyOptions{}); err != nil {
		return err
	}
	return m.await(ctx, func(r *region) (bool, error) {
		rules, err := r.client.Rules(ctx)
		if err != nil || rules.Version == 0 {
			return false, err
		}
		status, err := r.client.Status(ctx)
		return len(status.Computing) == 0, err
	})
}

// halt stops a region while the run goes on.
func (r *region) halt() error {
	r.halted.Store(true)
	return mesh{r}.stop()
}

func (m mesh) running() mesh {
	return slices.DeleteFunc(slices.Clone(m), func(r *region) bool { return r.halted.Load() })
}

// stop ends every process, and reports those that did not end cleanly.
func (m mesh) stop() error {
	for _, r := range m {
		r.http.CloseIdleConnections()
		if r.cmd.Process.Signal(syscall.SIGTERM) != nil {
			_ = r.cmd.Process.Kill()
		}
	}
	var errs []error
	for _, r := range m {
		select {
		case <-r.exited:
		case <-time.After(stopGrace):
			_ = r.cmd.Process.Kill()
			<-r.exited
		}
		if r.exitErr != nil {
			log, _ := os.ReadFile(r.dir + ".log")
			errs = append(errs, fmt.Errorf("%s ended with %w; its log ends:\n%s", r.name, r.exitErr, strings.TrimSpace(string(log[max(0, len(log)-4096):]))))
		}
	}
	return errors.Join(errs...)
}

// await polls each region in turn until it is done.
func (m mesh) await(ctx context.Context, done func(*region) (bool, error)) error {
	for _, r := range m {
		for {
			ok, err := done(r)
			if err != nil {
				return err
			}
			if ok {
				break
			}
			if err := sleep(ctx, pollPeriod); err != nil {
				return err
			}
		}
	}
	return nil
}

// awaitSettled returns once every region has settled exactly events events, with one digest.
func (m mesh) awaitSettled(ctx context.Context, events int) error {
	var agreed string
	return m.await(ctx, func(r *region) (bool, error) {
		d, err := r.client.Digest(ctx)
		if err != nil || d.Events < uint64(events) {
			return false, err
		}
		if agreed == "" {
			agreed = d.Digest
		}
		if d.Events != uint64(events) || d.Digest != agreed {
			return false, fmt.Errorf("%s settled %d events with digest %s, not %d with %s", r.name, d.Events, d.Digest, events, agreed)
		}
		return true, nil
	})
}

// share returns how many of events the region at index i takes.
func (m mesh) share(events, i int) int { return (events + len(m) - 1 - i) / len(m) }

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
