package cli

import (
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func completingRoot() *cobra.Command {
	root := &cobra.Command{Use: "replicator"}
	addCommands(root)
	addCompletion(root)
	return root
}

// offered returns the words that a shell is given after line, and then what else it is to offer.
func offered(t *testing.T, line string) string {
	t.Helper()
	out, _ := invoke(t, 0, strings.Split(cobra.ShellCompNoDescRequestCmd+" "+line+" ", " ")...)
	return strings.Join(strings.Fields(strings.NewReplacer(":0", "<files>", ":16", "<dirs>", ":4", "").Replace(out)), " ")
}

func TestCompletionOffersWhatFitsTheArgument(t *testing.T) {
	for line, want := range map[string]string{
		"tail orders --order":             "live settled",
		"conflicts list --state":          "open resolved",
		"sagas list --state":              "running completed compensating compensated stuck",
		"serve --config":                  "<files>",
		"status --ca":                     "<files>",
		"conflicts resolve 1 --data-file": "<files>",
		"drill partition --dir":           "<dirs>",
		"drill partition":                 "",
		"apply":                           "<files>",
		"apply rules.yaml":                "",
		"init":                            "<dirs>",
		"cert renew":                      "<dirs>",
		"token new":                       "<files>",
		"token new mesh":                  "",
		"check":                           "<files>",
		"publish":                         "",
		"publish orders a.csv":            "<files>",
		"status --token":                  "",
		"completion":                      "bash zsh fish",
	} {
		if got := offered(t, line); got != want {
			t.Errorf("after %q: %q, not %q", line, got, want)
		}
	}
	mustContain(t, offered(t, "drill"), "list", "leader-kill", "rehydration-storm")
}

func TestEveryCompletionBelongsToACommandAndMatchesItsHelp(t *testing.T) {
	for key := range completions() {
		path, name, isFlag := strings.Cut(key, " --")
		cmd, rest, err := completingRoot().Find(strings.Fields(path))
		if err != nil || len(rest) > 0 || isFlag && cmd.Flag(name) == nil {
			t.Errorf("there is no %q", key)
		} else if isFlag {
			mustContain(t, cmd.Flag(name).Usage, strings.Fields(offered(t, key))...)
		}
	}
}

func TestEveryCommandThatTakesAPathCompletesIt(t *testing.T) {
	takesPath := regexp.MustCompile(`^[^-]*\b(FILE|DIR|DIRECTORY)\b`)
	for queue := completingRoot().Commands(); len(queue) > 0; queue = append(queue[1:], queue[0].Commands()...) {
		if cmd := queue[0]; takesPath.MatchString(cmd.Use) && cmd.ValidArgsFunction == nil {
			t.Errorf("%s is missing from completions()", cmd.CommandPath())
		}
	}
}

func TestEachKnownShellGetsItsCompletionScript(t *testing.T) {
	for shell, want := range map[string]string{"bash": "-F __start_replicator replicator", "zsh": "#compdef replicator", "fish": "complete -c replicator"} {
		script, _ := invoke(t, 0, "completion", shell)
		mustContain(t, script, want)
	}
	_, stderr := invoke(t, 2, "completion", "csh")
	mustContain(t, stderr, "bash, zsh or fish")
}
