package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// group returns a command that only holds others. It has a RunE, since cobra would otherwise
// answer a misspelt subcommand with the help and status 0.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short}
	cmd.AddCommand(commands...)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		var names []string
		for _, sub := range commands {
			names = append(names, sub.Name())
		}
		if len(args) > 0 {
			return usagef("unknown command %q; %s needs one of %s", args[0], name, strings.Join(names, ", "))
		}
		return usagef("%s needs one of %s", name, strings.Join(names, ", "))
	}
	return cmd
}

// needs checks the number of arguments, with a message that says what they are.
func needs(least, most int, message string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return usagef("%s", message)
		}
		return nil
	}
}

// explainArguments replaces cobra's errors about the number of arguments with ones that show the command's usage.
func explainArguments(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		explainArguments(sub)
	}
	check := cmd.Args
	if check == nil || cmd.HasSubCommands() {
		return
	}
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		err := check(cmd, args)
		if _, explained := errors.AsType[usageError](err); err == nil || explained {
			return err
		}
		usage := strings.TrimSuffix(cmd.UseLine(), " [flags]")
		for n := range args {
			if check(cmd, args[:n]) == nil {
				return usagef("%q is not expected; write: %s", args[n], usage)
			}
		}
		return usagef("an argument is missing; write: %s", usage)
	}
}

type usageError struct{ error }

func (u usageError) Unwrap() error { return u.error }

// usagef returns an error that makes the command exit with status 2.
func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }
