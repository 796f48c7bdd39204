package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"replicator/internal/config"
	"replicator/internal/datadir"
	"replicator/internal/datadir/backup"
)

func newCheck() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check (DIRECTORY | BACKUP | --config FILE [--config-only])",
		Short: "Verify a stopped node's data directory, or a backup",
		Long:  "Read all of a data directory or a backup, change nothing, and list each fault with what to do. The exit status is 1 if there is any.",
		Args:  cobra.MaximumNArgs(1),
	}
	file := cmd.Flags().String("config", "", "check the data_dir of this region's `FILE`")
	configOnly := cmd.Flags().Bool("config-only", false, "check the region's file, certificates, tokens and webhook secrets, and not its data")
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if (*file == "") == (len(args) == 0) {
			return usagef("name one thing to check: a data directory, a backup, or --config with a region's file")
		}
		if len(args) == 1 && slices.Contains([]string{".yaml", ".yml"}, filepath.Ext(args[0])) {
			return usagef("%s is neither a data directory nor a backup; check a region's file with `check --config %[1]s --config-only`, or rules with `apply %[1]s --dry-run`", args[0])
		}
		if *configOnly {
			if *file == "" {
				return usagef("--config-only needs --config with a region's file")
			}
			return checkConfig(cmd.OutOrStdout(), *file, *asJSON)
		}
		if *file != "" {
			cfg, err := config.Load(*file)
			if err != nil {
				return err
			}
			args = []string{cfg.DataDir}
		}
		path, check := args[0], checkBackup
		if info, err := os.Stat(path); *file != "" || err == nil && info.IsDir() {
			check = func(cmd *cobra.Command, path string) (datadir.Report, error) {
				return datadir.Check(cmd.Context(), path)
			}
		}
		report, err := check(cmd, path)
		if err != nil {
			return err
		}
		if *asJSON {
			err = printJSON(cmd.OutOrStdout(), report)
		} else {
			_, err = io.WriteString(cmd.OutOrStdout(), describeCheck(path, report))
		}
		if n := len(report.Faults) + report.Unlisted; n > 0 {
			return fmt.Errorf("%s is damaged; faults found: %d", path, n)
		}
		return err
	}
	return cmd
}

func checkBackup(cmd *cobra.Command, path string) (datadir.Report, error) {
	report := datadir.Report{Faults: []datadir.Fault{}}
	err := readBackup(cmd, "checking", path, func(r io.Reader) error {
		m, err := backup.Verify(r)
		for _, f := range m.Files {
			if strings.HasSuffix(f.Name, ".log") {
				report.Segments++
			}
		}
		return err
	})
	if d, ok := errors.AsType[*backup.Damage](err); ok {
		report.Faults = append(report.Faults, datadir.Fault{File: path, Offset: d.Offset, Problem: d.Name + ": " + d.Cause, Remedy: "use another copy, or take a new backup"})
		return report, nil
	}
	return report, err
}

func describeCheck(path string, r datadir.Report) string {
	var text strings.Builder
	for _, f := range r.Faults {
		fmt.Fprintf(&text, "%s, offset %d: %s\n  what to do: %s\n", printable(f.File), f.Offset, printable(f.Problem), f.Remedy)
	}
	for _, note := range r.Notes {
		fmt.Fprintf(&text, "note: %s\n", printable(note))
	}
	switch {
	case r.Unlisted > 0:
		fmt.Fprintf(&text, "and %d more\n", r.Unlisted)
	case len(r.Faults) > 0:
	case r.Region == "":
		fmt.Fprintf(&text, "%s is a whole backup: every sum is right\n", printable(path))
	default:
		fmt.Fprintf(&text, "%s is sound: region %s, segments %d, batches %d\n", printable(path), printable(r.Region), r.Segments, r.Batches)
	}
	return text.String()
}
