package repocheck

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"replicator/internal/api/access"
	"replicator/internal/cli"
	"replicator/internal/config"
	"replicator/internal/rules"
)

var (
	commandList = regexp.MustCompile(`(?m)^[A-Z][^\n]*:\n(?:  [a-z][a-z-]* +[A-Z].*\n)+`)
	commandLine = regexp.MustCompile(`(?m)^  (\S+)`)
	flagLine    = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+)( \S)?`)
	knownKeys   = regexp.MustCompile(`unknown key "probe".*\(known here: (.*)\)`)
)

func commandSurface(t *testing.T) []string { return commandsUnder(t, nil) }

// commandsUnder goes by --help, so what is hidden from users is not promised to them.
func commandsUnder(t *testing.T, words []string) []string {
	var help strings.Builder
	if cli.Run(t.Context(), append(slices.Clone(words), "--help"), strings.NewReader(""), &help, &help) != 0 {
		t.Fatalf("%q: %s", words, &help)
	}
	name := strings.Join(append([]string{"replicator"}, words...), " ")
	lines := []string{name}
	for _, flag := range flagLine.FindAllStringSubmatch(help.String(), -1) {
		for _, spelling := range flag[1:3] {
			if spelling != "" && flag[2] != "--help" {
				lines = append(lines, name+" "+spelling+map[bool]string{true: " VALUE"}[flag[3] != ""])
			}
		}
	}
	if strings.Contains(help.String(), name+" [command]") {
		for _, sub := range commandLine.FindAllStringSubmatch(strings.Join(commandList.FindAllString(help.String(), -1), ""), -1) {
			lines = append(lines, commandsUnder(t, append(slices.Clone(words), sub[1]))...)
		}
	}
	return lines
}

// soundRules has a saga, since steps are read only once its start is known.
const soundRules = `{"sagas": {"name": {"start": {"stream": "s", "type": "t"}, "steps": {"name": "n", "stream": "s", "command": "c"}}}}`

func fileSurface(t *testing.T) []string {
	path := filepath.Join(t.TempDir(), "file.yaml")
	written := func(text []byte) string {
		if err := os.WriteFile(path, text, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	return slices.Concat(
		keysUnder(nil, "region", `{"region": "a", "data_dir": "data", "listen": {"http": "127.0.0.1:1", "link": "127.0.0.1:2"}}`, func(text []byte) error {
			_, err := config.Load(written(text))
			return err
		}),
		keysUnder(nil, "rules", soundRules, func(text []byte) error {
			_, err := rules.Parse("rules", text, rules.Options{})
			return err
		}),
		keysUnder(nil, "tokens", "{}", func(text []byte) error {
			_, err := access.ReadFile(written(fmt.Appendf(nil, "[%s]", text)))
			return err
		}),
	)
}

// keysUnder finds a file's keys as a user could: it puts an unknown one into a sound document,
// and reads from the error which are known there. "name" stands for a key that the user chooses.
func keysUnder(place []string, file, sound string, read func([]byte) error) (lines []string) {
	var document map[string]any
	must(0, json.Unmarshal([]byte(sound), &document))
	at := document
	for _, key := range place {
		inner, isMap := at[key].(map[string]any)
		if !isMap {
			inner = map[string]any{}
		}
		at[key], at = inner, inner
	}
	at["probe"] = 1
	known := knownKeys.FindStringSubmatch(fmt.Sprint(read(must(json.Marshal(document)))))
	if known == nil {
		if len(place) == 0 || place[len(place)-1] == "name" {
			return nil
		}
		return keysUnder(append(slices.Clone(place), "name"), file, sound, read)
	}
	for key := range strings.SplitSeq(known[1], ", ") {
		inner := append(slices.Clone(place), key)
		lines = append(append(lines, file+" "+strings.Join(inner, ".")), keysUnder(inner, file, sound, read)...)
	}
	return lines
}
