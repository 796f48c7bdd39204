package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
)

// addCommands puts the commands under the headings of the help.
func addCommands(root *cobra.Command) {
	for _, g := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Start:", []*cobra.Command{newDemo(), newInit(), newServe()}},
		{"Publish and read:", []*cobra.Command{newPublish(), newTail(), newGet(), newTrace(), newConsumers(), newDeadLetters(), newResend()}},
		{"Rules and their results:", []*cobra.Command{newApply(), newRules(), newReplay(), newConflicts(), newWindows(), newExplain(), newSagas()}},
		{"Operate:", []*cobra.Command{
			newStatus(), newVerify(), newChanges(), newRegion(), newToken(), newCert(), newBackup(), newRestore(), newCheck(), newUpgrade(),
		}},
		{"Rehearse and measure:", []*cobra.Command{newDrill(), newBench()}},
	} {
		root.AddGroup(&cobra.Group{ID: g.title, Title: g.title})
		for _, cmd := range g.commands {
			cmd.GroupID = g.title
			root.AddCommand(cmd)
		}
	}
	root.AddCommand(newVersion())
}

// Main runs the process's command line and returns its exit status. SIGINT or
// SIGTERM ends the command's context, and a second one ends the process.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	return Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
}

// Run runs one command line and returns its exit status.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:           "replicator",
		Short:         "Replicate events between regions that all take writes",
		Version:       programVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	addCommands(root)
	explainArguments(root)
	addCompletion(root)
	root.SetArgs(append([]string{}, args...)) // given nil, cobra reads os.Args
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	started := false
	noteStart(root, &started)

	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	lines := strings.Split(strings.TrimSpace(strings.TrimSpace(err.Error())+"\n"+accessAdvice(err)), "\n")
	for i, line := range lines {
		lines[i] = printable(strings.TrimLeft(line, "\t"))
	}
	fmt.Fprintf(stderr, "replicator: %s\n", strings.Join(lines, "\n  "))
	if _, usage := errors.AsType[usageError](err); usage || !started {
		fmt.Fprintf(stderr, "Run '%s --help' for usage.\n", cmd.CommandPath())
		return 2
	}
	return 1
}

// noteStart records when a command's own code begins. Cobra's errors have no
// type, but all that come before that point are about usage.
func noteStart(cmd *cobra.Command, started *bool) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*started = true
			return run(cmd, args)
		}
	}
	for _, sub := range cmd.Commands() {
		noteStart(sub, started)
	}
}
