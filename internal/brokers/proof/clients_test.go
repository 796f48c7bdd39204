package proof

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"replicator/internal/node/localmesh/meshtest"
	"replicator/internal/test/testenv"
)

// unique returns a name for a topic or a broker that no other run has.
func unique(name string) string { return "proof-" + name + "-" + strings.ToLower(rand.Text()[:8]) }

// shared returns the address of a broker that other tests use too.
func shared(t *testing.T, kind, variable string) string {
	address := os.Getenv(variable)
	if address == "" {
		testenv.Missing(t, "needs a broker: export %s=$(deploy/brokers/brokers.sh start %s one)", variable, kind)
	}
	for _, tool := range []string{"java", "mvn"} {
		if _, err := exec.LookPath(tool); err != nil {
			testenv.Missing(t, "needs a JDK, 17 or later, and Maven: %v", err)
		}
	}
	first, _, _ := strings.Cut(address, ",")
	return first
}

// brokerScript runs brokers.sh, and returns what it prints.
func brokerScript(t *testing.T, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(filepath.Join(testenv.Root(t), "deploy", "brokers", "brokers.sh"), args...)
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("brokers.sh %s: %v\n%s", args, err, &stderr)
	}
	return strings.TrimSpace(string(output))
}

// clients is the program in clients/Clients.java. A message is a line of it, without the route.
type clients struct {
	t     *testing.T
	input io.Writer

	mu       sync.Mutex
	ready    bool
	ended    bool
	consumed map[int][]string
}

// startClients takes routes such as "produce ADDRESS TOPIC", which are then known by their index.
func startClients(t *testing.T, routes ...string) *clients {
	classpath := brokerScript(t, "classpath", "pulsar") + string(os.PathListSeparator) + brokerScript(t, "classpath", "kafka")
	cmd := exec.Command("java", append([]string{
		"-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Dlog4j2.level=OFF", filepath.Join("clients", "Clients.java"),
	}, routes...)...)
	var stderr bytes.Buffer
	cmd.Env, cmd.Stderr = append(os.Environ(), "CLASSPATH="+classpath), &stderr
	input, err := cmd.StdinPipe()
	must(t, err)
	output, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	c := &clients{t: t, input: input, consumed: map[int][]string{}}
	var reading sync.WaitGroup
	reading.Go(func() { c.read(output) })
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // fails only if it has ended
		reading.Wait()
		_ = cmd.Wait()
		if t.Failed() {
			t.Logf("the Java clients said:\n%s", &stderr)
		}
	})
	c.await(func() error {
		if !c.ready {
			return fmt.Errorf("the Java clients have not opened %q", routes)
		}
		return nil
	})
	return c
}

func (c *clients) read(output io.Reader) {
	for lines := bufio.NewScanner(output); lines.Scan(); {
		first, message, _ := strings.Cut(lines.Text(), "\t")
		c.mu.Lock()
		if route, err := strconv.Atoi(first); err == nil {
			c.consumed[route] = append(c.consumed[route], message)
		}
		c.ready = c.ready || first == "ready"
		c.mu.Unlock()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ended = true
}

// await calls check with the lock held, until it passes.
func (c *clients) await(check func() error) {
	c.t.Helper()
	meshtest.Eventually(c.t, func() error {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.ended {
			c.t.Fatal("the Java clients have stopped")
		}
		return check()
	})
}

func (c *clients) produce(route int, message string) {
	_, err := fmt.Fprintf(c.input, "%d\t%s\n", route, message)
	must(c.t, err)
}

func (c *clients) count(route int) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.consumed[route])
}

// consume returns all that a route has had, once that is at least n messages.
func (c *clients) consume(route, n int) (messages []string) {
	c.t.Helper()
	c.await(func() error {
		if len(c.consumed[route]) < n {
			return fmt.Errorf("route %d has had %d messages, want %d", route, len(c.consumed[route]), n)
		}
		messages = slices.Clone(c.consumed[route])
		return nil
	})
	return messages
}
