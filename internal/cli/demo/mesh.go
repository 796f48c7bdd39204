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
	maxDisk  = 512 << 20
)

// Mesh is the demo's three regions, and the switches that cut them off.
type Mesh struct {
	local   *localmesh.Mesh
	clients map[string]*client.Client

	mu  sync.Mutex
	cut map[string]bool
}

// Start starts empty regions in dir. Only with switches do they serve the /demo routes.
func Start(dir string, switches bool) (*Mesh, error) {
	m := &Mesh{clients: map[string]*client.Client{}, cut: map[string]bool{}}
	// The first region serves before the last has started.
	m.mu.Lock()
	defer m.mu.Unlock()
	var err error
	m.local, err = localmesh.Start(localmesh.Options{
		Dir: dir, Regions: regions, Log: slog.New(slog.DiscardHandler),
		Tune: func(o *node.Options) {
			o.Config.Links.MaxEventsPerSecond, o.Config.MaxDisk = linkRate, maxDisk
			if switches {
				o.Demo = &api.Demo{State: m.state, SetCut: m.SetCut}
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

// SetCut cuts a region off, or mends its links to those that are not cut off.
func (m *Mesh) SetCut(region string, cut bool) error {
	if !slices.Contains(regions, region) {
		return problem.New(problem.NotFound, "the demo has no region %.80q; name one of %s", region, strings.Join(regions, ", "))
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.cut[region] = cut
	for _, peer := range regions {
		if cut || m.cut[peer] {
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
		state.Regions = append(state.Regions, wire.DemoRegion{Name: region, URL: m.URL(region), Cut: m.cut[region]})
	}
	return state
}
