package cli

import (
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"replicator/chaos"
	"replicator/internal/cli/bench"
)

// addCompletion gives root the command `completion`, and tells the commands that
// it has what to offer. Completing never contacts a server, so it cannot hang a shell.
func addCompletion(root *cobra.Command) {
	root.AddCommand(newCompletion())
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	attachCompletions(root, completions())
}

func newCompletion() *cobra.Command {
	return &cobra.Command{
		Use:   "completion (bash | zsh | fish)",
		Short: "Print a shell's completion script",
		Example: "  source <(replicator completion bash)    # needs the package bash-completion\n" +
			"  source <(replicator completion zsh)     # after compinit\n" +
			"  replicator completion fish | source",
		RunE: func(cmd *cobra.Command, args []string) error {
			root, out := cmd.Root(), cmd.OutOrStdout()
			switch strings.Join(args, " ") {
			case "bash":
				return root.GenBashCompletionV2(out, true)
			case "zsh":
				return root.GenZshCompletion(out)
			case "fish":
				return root.GenFishCompletion(out, true)
			}
			return usagef("name one shell: bash, zsh or fish")
		},
	}
}

// completions is keyed by "COMMAND" for arguments, and "COMMAND --FLAG" for a
// flag's value. No entry is needed where the help calls a flag's value, or the
// first argument, FILE or DIR.
func completions() map[string]cobra.CompletionFunc {
	return map[string]cobra.CompletionFunc{
		"completion": firstArgument(oneOf("bash", "zsh", "fish")),
		"drill":      firstArgument(completeDrills),
		"publish":    afterFirstArgument(completeFiles),

		"bench --workload":        oneOf(bench.Workloads()...),
		"bench --nodes":           oneOf("1", "3", "5"),
		"conflicts list --state":  oneOf("open", "resolved"),
		"init --nodes":            oneOf("1", "3", "5"),
		"publish --decimal":       oneOf("point", "comma"),
		"publish --delimiter":     oneOf("tab", "space", "none"),
		"publish --repeated-hour": oneOf("first", "second"),
		"publish --time-format":   oneOf("dmy", "mdy", "ymd", "unix", "unix-ms", "unix-us", "unix-ns", "excel"),
		"sagas list --state":      oneOf(sagaStates...),
		"serve --log-format":      oneOf("text", "json"),
		"serve --log-level":       oneOf("debug", "info", "warn", "error"),
		"tail --order":            oneOf("live", "settled"),
		"tail --scope":            oneOf("all", "home"),
		"token new --role":        oneOf("read", "write", "admin"),
	}
}

func attachCompletions(cmd *cobra.Command, table map[string]cobra.CompletionFunc) {
	path := strings.TrimPrefix(cmd.CommandPath(), cmd.Root().Name()+" ")
	if complete := table[path]; complete != nil {
		cmd.ValidArgsFunction = complete
	} else if complete := completePath(firstInUsage.FindString(strings.TrimPrefix(cmd.Use, cmd.Name()))); complete != nil {
		cmd.ValidArgsFunction = firstArgument(complete)
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		complete := table[path+" --"+flag.Name]
		if complete == nil {
			value, _ := pflag.UnquoteUsage(flag)
			complete = completePath(value)
		}
		if complete != nil {
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, complete) // fails only if the command has registered its own
		}
	})
	for _, sub := range cmd.Commands() {
		attachCompletions(sub, table)
	}
}

// firstInUsage matches a word, or alternatives in parentheses.
var firstInUsage = regexp.MustCompile(`\(.*?\)|\S+`)

var (
	completeFiles       = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	completeDirectories = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
)

// completePath returns nil unless a placeholder of the help stands for a path.
func completePath(placeholder string) cobra.CompletionFunc {
	switch name := strings.ToUpper(placeholder); {
	case strings.Contains(name, "FILE"), name == "PATH":
		return completeFiles
	case name == "DIR":
		return completeDirectories
	}
	return nil
}

func oneOf(words ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
}

func completeDrills(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var names []cobra.Completion
	for _, d := range chaos.Drills() {
		names = append(names, cobra.CompletionWithDesc(d.Name, d.Summary))
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func firstArgument(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return byPosition(complete, cobra.NoFileCompletions)
}

func afterFirstArgument(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return byPosition(cobra.NoFileCompletions, complete)
}

func byPosition(first, later cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) == 0 {
			return first(cmd, args, typed)
		}
		return later(cmd, args, typed)
	}
}
