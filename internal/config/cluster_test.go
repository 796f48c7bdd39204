package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAClusterNeedsThreeOrFiveDistinctNodes(t *testing.T) {
	const two = "a: 127.0.0.1:7400, b: 127.0.0.1:7401"
	for text, want := range map[string]string{
		"{node: b, nodes: {" + two + ", c: 127.0.0.1:7402}}": "{b map[a:127.0.0.1:7400 b:127.0.0.1:7401 c:127.0.0.1:7402]} <nil>",
		"{node: a, nodes: {" + two + "}}":                    "3 or 5 nodes, not 2",
		"{node: d, nodes: {" + two + ", c: 127.0.0.1:7402}}": "use one of a, b, c",
		"{node: a, nodes: {" + two + ", c: 127.0.0.1:7400}}": "also the address of cluster.nodes.a",
		"{node: a, nodes: {" + two + ", c: 127.0.0.1:7100}}": "also the address of listen.http",
		"{node: a, nodes: {" + two + ", c: 127.0.0.1:0}}":    "cannot be dialled",
		"{node: a, nodes: {" + two + ", c: 192.0.2.1:7402}}": "beyond loopback",
		"{node: a, nodes: {" + two + ", C: 127.0.0.1:7402}}": "not a node's name",
		"{node: a}": "nodes",
	} {
		path := filepath.Join(t.TempDir(), "eu.yaml")
		if err := os.WriteFile(path, []byte("region: eu\ndata_dir: data\nlisten: {http: 127.0.0.1:7100}\ncluster: "+text+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		r, err := Load(path)
		if got := fmt.Sprint(r.Cluster, err); !strings.Contains(got, want) {
			t.Errorf("%s gives %s, not %s", text, got, want)
		}
	}
}
