package cli

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
)

// newDrillJanitor makes a drill's temporary directory, prints its name, and removes it once
// the input ends. chaos.RunDrill runs this command in the binary under test, which may be
// of another version than the library, so its flag and the directory's prefix must stay.
func newDrillJanitor() *cobra.Command {
	cmd := &cobra.Command{Use: "janitor", Hidden: true, Args: cobra.NoArgs}
	parent := cmd.Flags().String("dir", "", "")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		dir, err := os.MkdirTemp(*parent, "replicator-drill-")
		if err != nil {
			return err
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), dir)
		if err == nil {
			_, err = io.Copy(io.Discard, cmd.InOrStdin())
		}
		return errors.Join(err, os.RemoveAll(dir))
	}
	return cmd
}
