package scenario

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"replicator/internal/node"
	"replicator/internal/node/localmesh/meshtest"
)

// keptAnswers is what region a answered when its data directory was kept.
type keptAnswers struct {
	Elapsed time.Duration  `json:"elapsed"`
	Answers map[string]any `json:"answers"`
}

func TestKeptDataDirectoriesGiveTheirAnswers(t *testing.T) {
	t.Parallel()
	ways := map[string]func(t *testing.T, root, dir string){
		"as stored": func(*testing.T, string, string) {},
		// From the earlier state, this version must itself compute the same answers.
		"computed again": func(t *testing.T, root, dir string) {
			for _, name := range []string{"state.db", "dedup.db", "sagas.db"} {
				must(t, os.Rename(filepath.Join(root, "earlier", name), filepath.Join(dir, name)))
			}
		},
		"restored": func(t *testing.T, root, dir string) {
			must(t, os.RemoveAll(dir))
			operate(t, nil, 0, []string{"restore", filepath.Join(root, "backup.tar"), "--config", regionFile(t, "a", dir, "a", "b", "c")})
		},
	}
	for _, path := range keptArchives(t) {
		for way, prepare := range ways {
			t.Run(filepath.Base(path)+" "+way, func(t *testing.T) {
				t.Parallel()
				root := unpack(t, path)
				prepare(t, root, filepath.Join(root, "a"))
				openKept(t, root)
			})
		}
	}
}

func openKept(t *testing.T, root string) {
	dir := filepath.Join(root, "a")
	text, err := os.ReadFile(filepath.Join(root, "answers.json"))
	must(t, err)
	var kept keptAnswers
	must(t, json.Unmarshal(text, &kept))
	operate(t, nil, 0, []string{"check", dir}, "is sound")

	clock := newPushClock()
	clock.push(kept.Elapsed)
	m := meshtest.StartTuned(t, func(o *node.Options) {
		o.Config.DataDir, o.Seams.Clock = dir, clock
		o.Config.Peers = map[string][]string{"b": {"b"}, "c": {"c"}}
	}, "a")
	u := newUsers(t, []string{"a"}, func(string) string {
		address, _, _ := m.Node("a").Addresses()
		return address
	})
	for path, want := range kept.Answers {
		u.eventually(func() error {
			got, err := answerAt(t, m.URL("a")+path)
			return errors.Join(err, includes(path, got, want))
		})
	}

	clock.push(2 * time.Second) // no peer will introduce itself
	wantReceipt(t, u.publish("a", "s", events("twin", "stranded-in-a", "new")), 1, 2)
	commands := u.inbox("a", "payments", "charge")
	u.publish("a", "payments", []json.RawMessage{answerTo(commands[len(commands)-1], "paid-later", "done", "")})
	u.eventually(u.sagaIs("a", "running", "completed"))
}

func answerAt(t *testing.T, url string) (answer any, err error) {
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	must(t, err)
	req.Close = true
	req.Header.Set("Authorization", "Bearer "+keptToken)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	err = json.NewDecoder(resp.Body).Decode(&answer)
	return answer, errors.Join(err, unless(resp.StatusCode == http.StatusOK, "%s gives %v", url, answer))
}

// includes compares two JSON values. A later version may add fields to an answer.
func includes(path string, got, want any) (err error) {
	switch want := want.(type) {
	case map[string]any:
		fields, _ := got.(map[string]any)
		for name, value := range want {
			err = errors.Join(err, includes(path+"."+name, fields[name], value))
		}
		return err
	case []any:
		items, _ := got.([]any)
		if len(items) != len(want) {
			return fmt.Errorf("%s is %v, want %v", path, got, want)
		}
		for i := range want {
			err = errors.Join(err, includes(fmt.Sprint(path, ".", i), items[i], want[i]))
		}
		return err
	}
	return unless(got == want, "%s is %v, want %v", path, got, want)
}
