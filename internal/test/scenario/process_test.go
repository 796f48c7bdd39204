package scenario

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"replicator/internal/base/ports"
	"replicator/internal/node/localmesh/meshtest"
)

// fleet is a mesh of real processes. They listen on ports of their own choice,
// and reach each other through proxies whose ports the test holds throughout.
// The nodes of a cluster are named like a.x, and stand in for its region in every call but isolate.
type fleet struct {
	users
	dir string
	// env holds further variables for a region's process.
	env map[string][]string
	// programs holds the program of each region that does not run this one.
	programs map[string]string
	// delay is how long the proxies hold back what they have read, as a time.Duration.
	delay atomic.Int64

	mu       sync.Mutex
	running  map[string]*process
	isolated string
	// carried holds each proxied connection, with the regions at its ends.
	carried map[net.Conn][2]string
}

type process struct {
	*exec.Cmd
	logPath    string
	done       chan struct{}
	http, link string
}

// startFleet makes the test parallel, and serves the space-separated regions.
func startFleet(t *testing.T, regions string) *fleet {
	t.Helper()
	return startFleetWith(t, regions, nil)
}

func startFleetWith(t *testing.T, regions string, env map[string][]string) *fleet {
	t.Helper()
	f := newFleet(t, regions, env)
	for _, region := range f.regions {
		f.serve(region)
	}
	return f
}

// newFleet writes the regions' files, and starts none.
func newFleet(t *testing.T, regions string, env map[string][]string) *fleet {
	t.Helper()
	t.Parallel()
	f := &fleet{dir: t.TempDir(), env: env, running: map[string]*process{}, carried: map[net.Conn][2]string{}}
	f.users = newUsers(t, strings.Fields(regions), func(region string) string { return f.process(region).http })
	raft := map[string]map[string]string{}
	for _, name := range f.regions {
		region, node, clustered := strings.Cut(name, ".")
		if !clustered {
			continue
		}
		if raft[region] == nil {
			raft[region] = map[string]string{}
		}
		address, err := ports.FixedAddress()
		must(t, err)
		raft[region][node] = address
	}
	for _, name := range f.regions {
		f.writeFile(name, raft[regionOf(name)])
	}
	return f
}

func regionOf(name string) string {
	region, _, _ := strings.Cut(name, ".")
	return region
}

// writeFile is given the addresses of the nodes of a cluster, or none for a region of one node.
func (f *fleet) writeFile(name string, raft map[string]string) {
	region, node, clustered := strings.Cut(name, ".")
	peers := map[string][]string{}
	for _, other := range f.regions {
		if peer := regionOf(other); peer != region {
			peers[peer] = append(peers[peer], f.proxy(name, other))
		}
	}
	inline := func(value any) []byte {
		text, err := json.Marshal(value)
		must(f.t, err)
		return text
	}
	text := fmt.Appendf(nil, "region: %s\ndata_dir: %s\nlisten: {http: '127.0.0.1:0', link: '127.0.0.1:0'}\npeers: %s\n", region, name, inline(peers))
	if clustered {
		text = fmt.Appendf(text, "cluster: {node: %q, nodes: %s}\n", node, inline(raft))
	}
	must(f.t, os.WriteFile(f.file(name), text, 0o600))
}

// addToFile adds a line to a region's file.
func (f *fleet) addToFile(region, line string) {
	text, err := os.ReadFile(f.file(region))
	must(f.t, err)
	must(f.t, os.WriteFile(f.file(region), append(text, line+"\n"...), 0o600))
}

func (f *fleet) file(region string) string { return filepath.Join(f.dir, region+".yaml") }

// process returns a region's process, which has no addresses if it does not run.
func (f *fleet) process(region string) *process {
	f.mu.Lock()
	defer f.mu.Unlock()
	if p := f.running[region]; p != nil && !p.ended() {
		return p
	}
	return &process{}
}

// run starts the replicator command. It is killed when the test ends.
func (f *fleet) run(args ...string) *process {
	f.t.Helper()
	return f.runWith(nil, args...)
}

func (f *fleet) runWith(env []string, args ...string) *process {
	f.t.Helper()
	self, err := os.Executable()
	must(f.t, err)
	return f.runProgram(self, env, args...)
}

func (f *fleet) runProgram(program string, env []string, args ...string) *process {
	f.t.Helper()
	log, err := os.CreateTemp(f.dir, "log")
	must(f.t, err)
	defer log.Close()
	p := &process{Cmd: exec.CommandContext(f.t.Context(), program, args...), logPath: log.Name(), done: make(chan struct{})}
	p.Env, p.Stdout, p.Stderr = slices.Concat(os.Environ(), env, []string{asCommand + "=1"}), log, log
	must(f.t, p.Start())
	go func() {
		defer close(p.done)
		_ = p.Wait() // the status is in ProcessState
	}()
	f.t.Cleanup(func() {
		<-p.done
		if output := p.output(); f.t.Failed() || strings.Contains(output, "DATA RACE") {
			f.t.Errorf("output of %q:\n%s", args, output)
		}
	})
	return p
}

var listening = regexp.MustCompile(`msg=listening .*http=(\S+) .*link=(\S+)\n`)

func (f *fleet) serve(region string) {
	f.t.Helper()
	self, err := os.Executable()
	must(f.t, err)
	p := f.runProgram(cmp.Or(f.programs[region], self), f.env[region], "serve", "--config", f.file(region))
	f.eventually(func() error {
		if p.ended() {
			f.t.Fatalf("%s did not start", region)
		}
		found := listening.FindStringSubmatch(p.output())
		if found != nil {
			p.http, p.link = found[1], found[2]
		}
		return unless(found != nil, "%s is not listening", region)
	})
	f.mu.Lock()
	defer f.mu.Unlock()
	f.running[region] = p
}

// signal sends a signal to a region, and returns its process once it has ended.
func (f *fleet) signal(region string, signal os.Signal) *process {
	f.t.Helper()
	p := f.process(region)
	must(f.t, p.Process.Signal(signal))
	p.wait(f.t)
	return p
}

func (p *process) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

func (p *process) output() string {
	text, err := os.ReadFile(p.logPath)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

func (p *process) wait(t *testing.T) {
	t.Helper()
	meshtest.Eventually(t, func() error { return unless(p.ended(), "%q still runs", p.Args) })
}

func (p *process) wantExit(t *testing.T, status int, words ...string) {
	t.Helper()
	p.wait(t)
	if p.ProcessState.ExitCode() != status || !containsAll(p.output(), words) {
		t.Fatalf("%q ended with %v, want status %d and output with %q", p.Args[1:], p.ProcessState, status, words)
	}
}

// isolate cuts one region off. An empty name heals all links.
func (f *fleet) isolate(region string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.isolated = region
	for conn, ends := range f.carried {
		if ends[0] == region || ends[1] == region {
			conn.Close()
		}
	}
}

// proxy returns the address at which one region reaches another.
func (f *fleet) proxy(from, to string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(f.t, err)
	var working sync.WaitGroup
	working.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			working.Go(func() { f.carry(conn, from, to) })
		}
	})
	f.t.Cleanup(func() {
		listener.Close()
		working.Wait()
	})
	return listener.Addr().String()
}

func (f *fleet) carry(in net.Conn, from, to string) {
	defer in.Close()
	defer context.AfterFunc(f.t.Context(), func() { in.Close() })()
	address := f.process(to).link
	f.mu.Lock()
	cut := f.isolated == regionOf(from) || f.isolated == regionOf(to)
	f.carried[in] = [2]string{regionOf(from), regionOf(to)}
	f.mu.Unlock()
	if cut || address == "" {
		return
	}
	out, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	var copying sync.WaitGroup
	for _, way := range [][2]net.Conn{{in, out}, {out, in}} {
		copying.Go(func() {
			_, _ = io.Copy(way[0], delayed{way[1], &f.delay}) // however it ends, the connection is over
			way[0].Close()
		})
	}
	copying.Wait()
}

type delayed struct {
	io.Reader
	by *atomic.Int64
}

func (d delayed) Read(p []byte) (int, error) {
	n, err := d.Reader.Read(p)
	time.Sleep(time.Duration(d.by.Load()))
	return n, err
}
