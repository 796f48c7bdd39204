package setup

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"replicator/internal/api/access"
)

func entry(name string) access.Entry {
	_, e, err := access.NewToken(name, access.Read, []string{"no"})
	return must(e, err)
}

func add(target, name string) error {
	tokens := must(OpenTokens(target))
	defer tokens.Close()
	return tokens.Add(entry(name))
}

func revoke(target, name string) error {
	tokens := must(OpenTokens(target))
	defer tokens.Close()
	return failure(tokens.Revoke(name))
}

func names(path string) (list string) {
	for _, e := range must(access.ReadFile(path)) {
		list += e.Name + " "
	}
	return list
}

func TestTokensChangeInEveryFileThatANodeReadsOrInNone(t *testing.T) {
	t.Parallel()
	dir := newMesh(t, plan(map[string][]string{"b": {"h", "i", "j"}}, "a", "b"))
	first, last, config := dir+"/a/moved.yaml", dir+"/b/c/tokens.yaml", dir+"/a/region.yaml"
	must(0, os.Rename(dir+"/a/tokens.yaml", first))
	write(t, config, strings.Replace(string(must(os.ReadFile(config))), "tokens.yaml", "moved.yaml", 1))
	must(0, add(last, "local"))
	mustName(t, add(dir, "local"), last, `"local"`)
	must(0, add(dir, "null"))
	if names(first) != "admin null " || names(last) != "admin local null " {
		t.Errorf("%s, and %s", names(first), names(last))
	}
	must(0, revoke(dir, "local"))
	must(0, revoke(dir, "admin"))
	mustFail(t, revoke(dir, "admin"), errNoSuchToken, "token list")
	if names(first) != "null " || names(last) != "null " {
		t.Errorf("%s, and %s", names(first), names(last))
	}
}

func TestCommandsAtOnceLoseNoToken(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "tokens.yaml")
	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() { must(0, add(path, fmt.Sprint(i))) })
	}
	wg.Wait()
	if got := must(access.ReadFile(path)); len(got) != 8 || len(contents(t, filepath.Dir(path))) != 1 {
		t.Errorf("%d of 8 tokens, in %v", len(got), contents(t, filepath.Dir(path)).paths())
	}
}

func TestEditingATokensFileKeepsItsCommentsAndMode(t *testing.T) {
	t.Parallel()
	a, b := string(access.Format(entry("a"))), string(access.Format(entry("b")))
	for name, text := range map[string]string{
		"comments": "# ours\n" + a + "# ours\n" + strings.TrimSpace(b),
		"windows":  "\ufeff" + strings.ReplaceAll(a+"# ours\n"+b, "\n", "\r\n"),
		"indented": "  " + strings.ReplaceAll(a+b, "\n", "\n  "),
		"json":     fmt.Sprintf(`[{"name": "a", "role": "read", "sha256": "%x"}, {"name": "b", "role": "read", "sha256": "%x"}]`, entry("a").SHA256, entry("b").SHA256),
	} {
		path := filepath.Join(t.TempDir(), "tokens.yaml")
		write(t, path, text)
		must(0, os.Chmod(path, 0o640))
		must(0, revoke(path, "a"))
		must(0, add(path, "c"))
		if got := string(must(os.ReadFile(path))); names(path) != "b c " || strings.Count(got, "# ours") != strings.Count(text, "# ours") || must(os.Stat(path)).Mode() != 0o640 {
			t.Errorf("%s became:\n%s", name, got)
		}
		must(0, revoke(path, "b"))
		must(0, revoke(path, "c"))
		must(0, add(path, "d"))
		if names(path) != "d " {
			t.Errorf("%s ended with %s", name, names(path))
		}
	}
}
