package cli

import (
	"errors"
	"path/filepath"

	"github.com/spf13/cobra"

	"replicator/internal/cli/setup"
)

const nameTheMesh = "name the mesh's folder, which `init` wrote"

const reloadAdvice = "Copy the files to nodes that run elsewhere, and send each node SIGHUP."

// onMesh gives cmd --json, and runs it with the mesh's folder, which its first argument names, and the remaining arguments.
func onMesh(cmd *cobra.Command, run func(m *setup.Mesh, args []string, asJSON bool) error) *cobra.Command {
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		m, err := setup.Open(args[0])
		if err != nil {
			return err
		}
		defer m.Close()
		return asUsage(run(m, args[1:], *asJSON))
	}
	return cmd
}

// changingMesh is like onMesh, for a command that prints the files that it wrote, and what to do next.
func changingMesh(cmd *cobra.Command, next string, change func(m *setup.Mesh, args []string) ([]string, error)) *cobra.Command {
	return onMesh(cmd, func(m *setup.Mesh, args []string, asJSON bool) error {
		paths, err := change(m, args)
		if err != nil {
			return err
		}
		return printWritten(cmd, asJSON, paths, next)
	})
}

// meshFolder makes a path absolute, so that the commands printed with it work from anywhere.
func meshFolder(path string) (string, error) {
	dir, err := filepath.Abs(path)
	if path == "" || printable(dir) != dir {
		return "", usagef("the folder is %q; name one whose path is UTF-8 with no control characters", path)
	}
	return dir, err
}

// asUsage turns an error in what was asked of package setup into a usage error.
func asUsage(err error) error {
	if _, invalid := errors.AsType[setup.Invalid](err); invalid {
		return usageError{err}
	}
	return err
}

// printWritten puts the files on standard output, for a script that copies them, and what to do next on standard error.
func printWritten(cmd *cobra.Command, asJSON bool, paths []string, next string) error {
	defer func() { _ = printLines(cmd.ErrOrStderr(), next) }()
	if asJSON {
		return printJSON(cmd.OutOrStdout(), map[string]any{"files": paths})
	}
	return printLines(cmd.OutOrStdout(), paths...)
}
