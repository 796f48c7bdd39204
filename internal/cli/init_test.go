//go:build unix

package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// freePorts returns a --port with room for four nodes, below those that the system hands out.
func freePorts(t *testing.T) string {
search:
	for range 100 {
		first := 20000 + rand.N(10000)
		for i := range 12 {
			l, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", first+i/4*100+i%4))
			if err != nil {
				continue search
			}
			l.Close()
		}
		return fmt.Sprint(first)
	}
	t.Fatal("no ports are free")
	return ""
}

// paste runs printed commands in a shell. Those that go to the background get a shell each, so that the test owns them.
func paste(t *testing.T, script string) (output string, servers []*exec.Cmd) {
	t.Helper()
	var rest []string
	for line := range strings.SplitSeq(script, "\n") {
		line, background := strings.CutSuffix(line, " &")
		if !background {
			rest = append(rest, line)
			continue
		}
		var log bytes.Buffer
		server := exec.CommandContext(t.Context(), "sh", "-c", "exec "+line)
		server.Stderr = &log
		if err := server.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			_ = server.Wait()
			if t.Failed() {
				t.Logf("%s:\n%s", line, &log)
			}
		})
		servers = append(servers, server)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	shell := exec.CommandContext(ctx, "sh", "-ec", strings.Join(rest, "\n"))
	shell.Dir, shell.WaitDelay, shell.SysProcAttr = t.TempDir(), time.Second, &syscall.SysProcAttr{Setpgid: true}
	shell.Cancel = func() error { return syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) }
	out, err := shell.CombinedOutput()
	if err != nil {
		t.Fatalf("%s\n%v: %s", script, err, out)
	}
	return string(out), servers
}

// untilStatus repeats a command line until it exits with status, and returns its output.
func untilStatus(t *testing.T, status int, args ...string) string {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		var out bytes.Buffer
		if Run(t.Context(), args, strings.NewReader(""), &out, &out) == status {
			return out.String()
		}
		if time.Now().After(deadline) {
			t.Fatalf("%q never exited with %d: %s", args, status, &out)
		}
	}
}

func TestFromInitToAGrownMeshOverTLS(t *testing.T) {
	t.Parallel()
	dir, port := filepath.Join(t.TempDir(), `o'neil's "$mesh" é`), freePorts(t)
	script, _ := invoke(t, 0, "init", dir, "--regions", "no,1e3,null", "--port", port)
	output, servers := paste(t, script)
	mustContain(t, output, "hello.said", "equal after 1 settled")
	reload := func() {
		for _, server := range servers {
			if err := server.Process.Signal(syscall.SIGHUP); err != nil {
				t.Fatal(err)
			}
		}
	}

	var first int
	_, _ = fmt.Sscan(port, &first)
	at := func(node int, token string, args ...string) []string {
		return append(args, "--server", fmt.Sprint("127.0.0.1:", first+node), "--ca", filepath.Join(dir, "ca.pem"), "--token", token)
	}
	shop, _ := invoke(t, 0, "token", "new", dir, "shop", "--role", "write", "--streams", "orders")
	reload()
	untilStatus(t, 0, at(0, shop, "tail", "orders", "--follow=false")...)
	untilStatus(t, 0, at(2, shop, "tail", "orders", "--follow=false")...)
	order := filepath.Join(t.TempDir(), "order.json")
	if err := os.WriteFile(order, []byte(`{"total": 42}`), 0o600); err != nil {
		t.Fatal(err)
	}
	invoke(t, 0, at(0, shop, "publish", "orders", order, "--type", "order.placed", "--ack", "all")...)
	stdout, _ := invoke(t, 0, at(2, shop, "tail", "orders", "--follow=false", "--json")...)
	mustContain(t, stdout, `"total":42`, `"originregion":"no"`)

	address := "127.0.0.1:" + port
	for want, args := range map[string][]string{
		"`replicator token new`": at(2, shop, "tail", "hello"),
		"REPLICATOR_TOKEN":       at(0, "rpl_mistaken", "publish", "orders", order, "--type", "t"),
		"REPLICATOR_CA":          {"verify", "--server", "https://" + address, "--token", shop},
		"listen.link":            {"status", "--server", fmt.Sprint("127.0.0.1:", first+200), "--ca", filepath.Join(dir, "ca.pem")},
		"listen.grpc":            {"status", "--server", fmt.Sprint("127.0.0.1:", first+100), "--ca", filepath.Join(dir, "ca.pem")},
		"--server https://":      {"tail", "orders", "--server", address, "--token", shop},
	} {
		_, stderr := invoke(t, 1, args...)
		mustContain(t, stderr, want)
		if strings.Contains(stderr, "rpl_") {
			t.Errorf("a token is in %s", stderr)
		}
	}

	script, _ = invoke(t, 0, "region", "init", dir, "tokyo")
	_, added := paste(t, script)
	servers = append(servers, added...)
	mustContain(t, untilStatus(t, 0, at(3, shop, "tail", "orders", "--limit", "1")...), "order.placed")

	admin, err := os.ReadFile(filepath.Join(dir, "admin.token"))
	if err != nil {
		t.Fatal(err)
	}
	stdout, _ = invoke(t, 0, at(3, string(admin), "changes")...)
	mustContain(t, strings.Join(strings.Fields(stdout), " "), "region-added tokyo admin 1e3")
	stdout, _ = invoke(t, 0, at(0, shop, "status")...)
	mustHaveValue(t, stdout, "Unsettled events", "-")
	mustContain(t, valueOf(stdout, "Not shown"), "token")

	invoke(t, 0, "token", "revoke", dir, "shop")
	reload()
	mustReportStatus(t, untilStatus(t, 1, at(3, shop, "tail", "orders", "--follow=false")...), http.StatusUnauthorized)
}

func TestInitWritesAFolderThatCertAndTokenManage(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	stdout, _ := invoke(t, 0, "init", dir, "--json", "--regions", "a, b", "--address", "a=h1,h2,::3,b=h4")
	var got nextSteps
	if err := json.Unmarshal([]byte(stdout), &got); err != nil {
		t.Fatal(err)
	}
	want := newNode{Region: "a", Node: "c", Config: dir + "/a/c/region.yaml", URL: "https://[::3]:7102", Link: "[::3]:7302"}
	if len(got.Nodes) != 4 || got.Nodes[2] != want || strings.Contains(stdout, "rpl_") {
		t.Error(stdout)
	}
	stdout, _ = invoke(t, 0, "cert", "list", dir)
	mustContain(t, stdout, "a/b", "h2,localhost")
	token, _ := invoke(t, 0, "token", "new", dir+"/b/tokens.yaml", "ci")
	stdout, _ = invoke(t, 0, "token", "list", dir)
	mustContain(t, stdout, "every file", "only "+dir+"/b/tokens.yaml")
	if len(strings.Fields(token)) != 1 || strings.Contains(stdout, "rpl_") {
		t.Errorf("new printed %q, and list %s", token, stdout)
	}
	_, stderr := invoke(t, 1, "cert", "renew", dir+"/b")
	mustContain(t, stderr, dir+"/b/ca-key.pem")
	for line, want := range map[string]string{
		"init DIR":                            "--regions",
		"init DIR --regions a --address h":    "REGION=HOST",
		"init DIR --regions a --valid-for 0s": "1s",
		"token new DIR x --streams=":          "--streams",
		"token new DIR x --role root":         "read, write or admin",
		"cert ca":                             "new, switch, drop",
		"region init DIR Tokyo":               `"Tokyo"`,
	} {
		args := strings.Fields(line)
		for i := range args {
			args[i] = strings.ReplaceAll(args[i], "DIR", dir)
		}
		_, stderr := invoke(t, 2, args...)
		mustContain(t, stderr, want)
	}
}
