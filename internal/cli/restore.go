package cli

import (
	"fmt"
	"io"
	"math/rand/v2"
	"strings"

	"github.com/spf13/cobra"

	"replicator/internal/config"
	"replicator/internal/datadir"
	"replicator/internal/datadir/backup"
)

func newRestore() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore FILE --config FILE",
		Short: "Fill an empty data directory from a backup",
		Long: "Fill the empty data_dir of a region's file from a backup of any region of its mesh, or from standard input for -. " +
			"The same backup, restored in every region, brings back the whole mesh.",
		Args: cobra.ExactArgs(1),
	}
	path := cmd.Flags().String("config", "", "the region's `FILE`")
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *path == "" {
			return usagef("--config is missing; name the region's file")
		}
		cfg, err := config.Load(*path)
		if err != nil {
			return err
		}
		var restored datadir.Restored
		if err := readBackup(cmd, "restoring", args[0], func(r io.Reader) (err error) {
			restored, err = backup.Restore(r, cfg, rand.Uint64)
			return err
		}); err != nil {
			return fmt.Errorf("%s was not restored: %w", args[0], err)
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), map[string]any{"region": cfg.Name, "data_dir": cfg.DataDir, "members": restored.Members})
		}
		text := fmt.Sprintf("restored %s into %s\n", cfg.Name, printable(cfg.DataDir))
		if len(restored.Members) > 1 {
			text += fmt.Sprintf("To bring back the whole mesh, restore this same file in each of %s before you start any.\n"+
				"If the other regions have lived on, this is a rollback and they will refuse %s: start it, and run `replicator region rejoin` there.\n",
				printable(strings.Join(restored.Members, ", ")), cfg.Name)
		}
		if cfg.Cluster.Node != "" {
			text += fmt.Sprintf("Of this region's nodes only %s is restored. Start the others on empty data directories, and they copy it.\n", printable(cfg.Cluster.Node))
		}
		_, err = io.WriteString(cmd.OutOrStdout(), text)
		return err
	}
	return cmd
}
