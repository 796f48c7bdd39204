package bench

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"replicator/client"
	"replicator/internal/base/ports"
	"replicator/internal/base/wire"
)

const (
	pollPeriod = 5 * time.Millisecond
	stopGrace  = 30 * time.Second
)

type mesh []*region

func regionName(n int) string { return fmt.Sprintf("r%02d", n) }

// startMesh returns once every link is up. It calls fail if a process ends.
// The caller stops the mesh, even after an error.
func startMesh(ctx context.Context, o Options, dir string, fail func(error)) (mesh, error) {
	nodes := max(1, o.Nodes)
	m := make(mesh, o.Regions*nodes)
	for i := range m {
		r := &region{name: regionName(i/nodes + 1)}
		if nodes > 1 {
			r.node = string(rune('a' + i%nodes))
		}
		r.dir = filepath.Join(dir, r.name+r.node)
		m[i] = r
		for _, address := range []*string{&r.api, &r.link, &r.debug, &r.cluster} {
			var err error
			*address, err = ports.FixedAddress()
			if err != nil {
				return nil, err
			}
		}
	}
	for i, r := range m {
		if o.unwatched {
			r.debug = ""
		}
		if err := r.start(o, m, fail); err != nil {
			return m[:i], fmt.Errorf("starting %s: %w", r.name, err)
		}
	}
	err := m.await(ctx, func(r *region) (bool, error) {
		status, err := r.client.Status(ctx)
		lagging := slices.ContainsFunc(status.Peers, func(p client.Peer) bool { return p.State != wire.PeerUp })
		// A source may have a backlog from the start.
		return err == nil && (!lagging || o.brokerKeys != nil) && (nodes == 1 || len(status.Alarms) == 0), nil
	})
	if err != nil {
		return m, err
	}
	return m.leaders(ctx)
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

func (m mesh) running() mesh {
	return slices.DeleteFunc(slices.Clone(m), func(r *region) bool { return r.halted.Load() })
}

// stop ends every process, and reports those that did not end cleanly.
func (m mesh) stop() error {
	m = m.everyNode()
	for _, r := range m {
		r.http.CloseIdleConnections()
		if err := r.process.Cmd.Process.Signal(syscall.SIGTERM); err != nil {
			r.process.Kill()
		}
	}
	var errs []error
	for _, r := range m {
		select {
		case <-r.process.Exited:
		case <-time.After(stopGrace):
			r.process.Kill()
		}
		if err := r.process.Wait(); err != nil {
			errs = append(errs, fmt.Errorf("%s %w", r.name, err))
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
	return m.everyNode().await(ctx, func(r *region) (bool, error) {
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

func (m mesh) awaitUnsettled(ctx context.Context, events int) error {
	return m.await(ctx, func(r *region) (bool, error) {
		status, err := r.client.Status(ctx)
		return status.UnsettledEvents == uint64(events), err
	})
}
