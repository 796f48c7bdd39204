package bench

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"replicator/chaos"
	"replicator/client"
	"replicator/internal/node/localmesh"
)

// region is one serve process.
type region struct {
	name, dir        string
	api, link, debug string // host:port; debug may be empty
	url              string // of the API
	http             *http.Client
	client           *client.Client
	process          *localmesh.Process
	halted           *atomic.Bool // stopped on purpose
	// resent counts the requests that were refused or cut off, and sent again.
	resent atomic.Int64
	// launch starts a process, and spent is the CPU time of those before the latest.
	launch func() error
	spent  time.Duration

	// In a cluster, a mesh lists the leaders, and each has its followers.
	node, cluster string
	followers     mesh
}

func (r *region) start(o Options, m mesh, fail func(error)) error {
	limit := "none"
	if o.Limit > 0 {
		limit = strconv.FormatInt(o.Limit, 10)
	}
	file := fmt.Appendf(nil, "region: %s\ndata_dir: %s\nlisten: {http: %q, link: %q}\nlinks: {max_bytes_per_second: %s}\npeers:\n", r.name, r.name+r.node, r.api, r.link, limit)
	for i, peer := range m {
		if peer.name == r.name {
			continue
		}
		if i == 0 || m[i-1].name != peer.name {
			file = fmt.Appendf(file, "  %s:\n", peer.name)
		}
		address, err := r.route(o, peer)
		if err != nil {
			return err
		}
		file = fmt.Appendf(file, "    - %q\n", address)
	}
	file = append(file, r.clusterKey(m)+o.brokerKeys[r.name]...)
	transport := &http.Transport{MaxIdleConnsPerHost: max(o.Publishers, groupWorkers) + 2}
	r.url, r.http = "http://"+r.api, &http.Client{Transport: transport}
	if o.secrets != nil {
		keys, err := o.secrets.secure(r, transport)
		if err != nil {
			return err
		}
		file = append(file, keys...)
	}
	if err := os.WriteFile(r.dir+".yaml", file, 0o600); err != nil {
		return err
	}
	var err error
	r.client, err = client.New([]string{r.url}, client.WithTransport(r.http.Transport), client.WithRetryFor(0), client.WithSilenceLimit(o.Timeout))
	if err != nil {
		return err
	}
	var flags []string
	if r.debug != "" {
		flags = []string{"--debug-listen", r.debug}
	}
	r.launch = func() error {
		process, err := localmesh.Serve(o.Executable, r.dir, flags...)
		if err != nil {
			return err
		}
		halted := new(atomic.Bool)
		r.process, r.halted = process, halted
		go func() {
			<-process.Exited
			if !halted.Load() {
				fail(fmt.Errorf("%s stopped before the run was over", r.name))
			}
		}()
		return nil
	}
	return r.launch()
}

// route returns the address at which r reaches peer.
func (r *region) route(o Options, peer *region) (string, error) {
	if o.proxy == nil {
		return peer.link, nil
	}
	address, err := o.proxy.Route(r.name, peer.name, func() string { return peer.link })
	if err != nil {
		return "", err
	}
	return address, o.proxy.SetShape(r.name, peer.name, chaos.Shape{Delay: *o.delay})
}

// halt stops a region while the run goes on.
func (r *region) halt() error {
	for _, n := range (mesh{r}).everyNode() {
		n.halted.Store(true)
	}
	return mesh{r}.stop()
}

// kill is halt as a crash does it, for a region of one node.
func (r *region) kill() error {
	r.halted.Store(true)
	r.process.Kill()
	r.http.CloseIdleConnections()
	return nil
}

// resume starts a region that has been halted, and returns how long it took to be ready for publishes.
func (r *region) resume(ctx context.Context) (time.Duration, error) {
	r.spent = r.cpuTime()
	began := time.Now()
	if err := r.launch(); err != nil {
		return 0, err
	}
	err := mesh{r}.await(ctx, func(r *region) (bool, error) {
		// A refusal names a time to wait, which fetch would add to the figure.
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, r.url+"/readyz", nil)
		if err != nil {
			return false, err
		}
		resp, err := r.http.Do(req)
		if err != nil {
			return false, ctx.Err() // it does not listen yet
		}
		return resp.StatusCode == http.StatusOK, resp.Body.Close()
	})
	return time.Since(began), err
}

// cpuTime adds up the CPU time of all its processes, which must have ended.
func (r *region) cpuTime() time.Duration {
	return r.spent + r.process.Cmd.ProcessState.UserTime() + r.process.Cmd.ProcessState.SystemTime()
}
