package demo

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"replicator/client"
	"replicator/internal/api"
	"replicator/internal/base/problem"
	"replicator/internal/base/wire"
	"replicator/internal/node"
	"replicator/internal/node/localmesh"
)

const (
	// linkRate is low so that a catch-up lasts long enough to watch.
	linkRate = 4000
	// maxDisk leaves room below the alarm disk-low. The traffic writes about 90 MB an hour.
	maxDisk = 1 << 30
)

// Mesh is the demo's three regions, and the switches that isolate them.
type Mesh struct {
	local   *localmesh.Mesh
	clients map[string]*client.Client

	mu       sync.Mutex
	isolated map[string]bool
	pace     pace
}

// Start starts empty regions in dir. Only with switches do they serve the /demo routes.
func Start(dir string, switches bool) (*Mesh, error) {
	m := &Mesh{clients: map[string]*client.Client{}, isolated: map[string]bool{}}
	// The first region serves before the last has started, so its /demo routes must wait for the lock.
	m.mu.Lock()
	defer m.mu.Unlock()
	var err error
	m.local, err = localmesh.Start(localmesh.Options{
		Dir: dir, Regions: regions, Log: slog.New(slog.DiscardHandler),
		Tune: func(o *node.Options) {
			o.Config.Links.MaxEventsPerSecond = linkRate
			o.Config.MaxDisk = maxDisk
			if switches {
				o.Demo = &api.Demo{State: m.state, SetIsolated: m.SetIsolated}
			}
		},
	})
	if err != nil {
		return nil, fmt.Errorf("starting the regions: %w", err)
	}
	for _, region := range regions {
		m.clients[region], err = client.New([]string{m.URL(region)})
		if err != nil {
			return nil, errors.Join(err, m.local.Close())
		}
	}
	return m, nil
}

// URL returns the root of a region's API and dashboard.
func (m *Mesh) URL(region string) string { return m.local.URL(region) }

// Close stops the regions.
func (m *Mesh) Close() error {
	for _, c := range m.clients {
		c.Close()
	}
	return m.local.Close()
}

// SetIsolated partitions a region from the others, or restores its links to those that are not isolated.
func (m *Mesh) SetIsolated(region string, isolated bool) error {
	if !slices.Contains(regions, region) {
		return problem.New(problem.NotFound, "the demo has no region %.80q; name one of %s", region, strings.Join(regions, ", "))
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.paceLinks(region, isolated)
	m.isolated[region] = isolated
	for _, peer := range regions {
		if isolated || m.isolated[peer] {
			m.local.Partition(region, peer)
		} else {
			m.local.Mend(region, peer)
		}
	}
	return nil
}

func (m *Mesh) state() (state wire.Demo) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, region := range regions {
		state.Regions = append(state.Regions, wire.DemoRegion{Name: region, URL: m.URL(region), Cut: m.isolated[region]})
	}
	return state
}
